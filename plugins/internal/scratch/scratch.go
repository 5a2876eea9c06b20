// Package scratch makes a run's ${WORK}, with its fixtures and variables, and
// removes it again.
package scratch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// A Dir is one run's ${WORK}.
type Dir struct {
	// Path is physical.
	Path      string
	Variables format.Variables
	// Hosts has the address of the listener for each normalized name in fixtures.hosts.
	Hosts map[string]netip.AddrPort

	listeners []io.Closer
	// arrivals has a channel for each listener, by its network and address.
	arrivals    map[string]chan struct{}
	wrotePolicy bool
}

// Make makes path, which must not exist. The default is not under a temporary
// directory, because many policies allow those wholesale.
func Make(path string) (*Dir, error) {
	path, err := makePrivate(path)
	if err != nil {
		return nil, fmt.Errorf("make the scratch directory: %w", err)
	}
	physical, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	dir := &Dir{Path: physical, Variables: format.Variables{"WORK": physical}, arrivals: map[string]chan struct{}{}}
	if home := Home(); home != "" {
		dir.Variables["HOME"] = home
	}
	return dir, nil
}

// Home is the value of ${HOME}, if there is one. It is physical, as policies match such paths.
func Home() string { return host.Fallbacks()["HOME"] }

func makePrivate(path string) (string, error) {
	if path == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		parent := filepath.Join(cache, "sandwitness")
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return "", err
		}
		return os.MkdirTemp(parent, "w")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.Mkdir(path, 0o700)
}

// Close stops the listeners and removes the directory.
func (d *Dir) Close() error {
	for _, listener := range d.listeners {
		listener.Close()
	}
	if d.wrotePolicy {
		return errors.Join(Remove(d.Path), Remove(host.PolicyDir(d.Path)))
	}
	return Remove(d.Path)
}

// Remove removes a tree, even one whose directories have lost their permissions.
func Remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// WalkDir follows no link, and visits a directory before it reads it.
	// Whatever fails here makes the second removal fail too.
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
