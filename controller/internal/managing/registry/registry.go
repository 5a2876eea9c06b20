// Package registry keeps the user's installed runners, keys and trusted signers.
//
// One file, registry.json, says what is installed and who is trusted. It is
// replaced atomically under a lock, so a reader needs none, and a change happens
// wholly or not at all.
package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/signing"
)

const (
	schemaVersion = 1
	indexFile     = "registry.json"
	lockRetry     = 10 * time.Millisecond
	lockPatience  = 30 * time.Second
	// workspacePrefix marks what a sweep may remove: the home may have had a tmp of its own.
	workspacePrefix = "sandwitness-copy-"
)

// A Registry is the index as it stood when it was read.
type Registry struct {
	SchemaVersion int      `json:"schema_version"`
	Runners       []Record `json:"runners"`
	Keyring

	home string
}

// Home returns the per-user directory, which need not exist.
func Home() (string, error) {
	if home := os.Getenv("SANDWITNESS_HOME"); home != "" {
		return filepath.Abs(home)
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w\nhint: set SANDWITNESS_HOME", err)
	}
	return filepath.Join(config, "sandwitness"), nil
}

// Load reads the registry, and writes nothing. A user with no home has an empty one.
func Load() (*Registry, error) {
	r := &Registry{SchemaVersion: schemaVersion, Runners: []Record{}, Keyring: Keyring{Trusted: []TrustedKey{}}}
	if r.home, _ = Home(); r.home == "" {
		return r, nil
	}
	path := filepath.Join(r.home, indexFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkPrivate(r.home), checkPrivate(path)); err != nil {
		return nil, err
	}
	r.SchemaVersion = 0
	err = json.Unmarshal(data, r)
	switch {
	case r.SchemaVersion > schemaVersion:
		return nil, fmt.Errorf("%s has schema_version %d, and this release reads %d\nhint: upgrade sandwitness", path, r.SchemaVersion, schemaVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	case r.SchemaVersion != schemaVersion:
		return nil, fmt.Errorf("%s is damaged: it has no schema_version", path)
	}
	// Anyone can sign for the zero key.
	if slices.ContainsFunc(r.Trusted, func(t TrustedKey) bool { return t.Key.String() == signing.PublicKey{}.String() }) {
		return nil, fmt.Errorf("%s is damaged: a trusted key has no public_key", path)
	}
	return r, nil
}

// checkPrivate refuses a place where another user could add a trusted key or change what runs.
func checkPrivate(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if OtherOwns(info) || OthersMayWrite(info) {
		return envelope.RunnerUntrusted.Errorf("other users can change %s\nhint: it must be yours, and not writable by others", path)
	}
	return nil
}

// OtherOwns reports whether a file is neither ours nor root's.
func OtherOwns(info fs.FileInfo) bool {
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return owner != os.Geteuid() && owner != 0
}

// OthersMayWrite reports whether a file's mode lets anyone but its owner write.
func OthersMayWrite(info fs.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	// Where each user has a group of their own, the usual umask lets that group write.
	ownGroup := stat.Gid == stat.Uid && int(stat.Gid) == os.Getegid()
	return info.Mode()&0o002 != 0 || info.Mode()&0o020 != 0 && !ownGroup
}

// subdir makes a private directory in the home.
func subdir(name string) (string, error) {
	home, err := Home()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(home, name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, cmp.Or(checkPrivate(home), checkPrivate(dir))
}

// update applies a change to the current registry, and saves it if that succeeds.
func update(ctx context.Context, change func(*Registry) error) error {
	home, err := subdir(".")
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(home, "registry.lock"))
	defer lock.Close()
	waiting, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, lockRetry); ctx.Err() != nil {
		return envelope.Interrupted.Errorf("interrupted")
	} else if err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	r, err := Load()
	if err != nil {
		return err
	}
	if err := change(r); err != nil {
		return err
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(home, indexFile), append(data, '\n'), 0o600)
}

// writeFile replaces a file atomically. By default the library would keep a looser
// mode, and write through $TMPDIR, which many policies open to a confined program.
func writeFile(path string, data []byte, mode fs.FileMode) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// workspace makes a private directory, and a function that removes it. Every user
// of one shares a lock, so whoever finds the lock free may clear what the killed left.
func workspace() (string, func(), error) {
	parent, err := subdir("tmp")
	if err != nil {
		return "", nil, err
	}
	lock := flock.New(parent + ".lock")
	if alone, _ := lock.TryLock(); alone {
		leftovers, _ := os.ReadDir(parent)
		for _, entry := range leftovers {
			if strings.HasPrefix(entry.Name(), workspacePrefix) {
				_ = os.RemoveAll(filepath.Join(parent, entry.Name())) // The next sweep tries again.
			}
		}
		_ = lock.Unlock()
	}
	if err := lock.RLock(); err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp(parent, workspacePrefix)
	if err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return dir, func() {
		_ = os.RemoveAll(dir)
		_ = lock.Close()
	}, nil
}

func checkName(what, name string) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`).MatchString(name) {
		return fmt.Errorf("the %s %q must be at most 128 letters, digits, dots, hyphens and underscores, and start with a letter or digit", what, name)
	}
	return nil
}
