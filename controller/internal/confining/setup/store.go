package setup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// cacheStore holds a folder for each working directory, and the copies of settings.
func (r Run) cacheStore() string {
	return filepath.Join(r.folder("XDG_CACHE_HOME", ".cache"), "sandwitness")
}

// digest makes a short name that no other text has.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:12])
}

// projectIn returns the folder that a store keeps for a working directory.
func projectIn(store, dir string) string { return filepath.Join(store, "projects", digest(dir)) }

// wasWritable reports whether a physical path is in the working directory or the cache of an earlier run.
func (r Run) wasWritable(path string) bool {
	if strings.Contains(path, "/sandwitness/projects/") {
		return true
	}
	isHomeSetting := strings.HasPrefix(path, r.Home+"/.") ||
		slices.ContainsFunc([]string{"/bin", "/Library"}, func(name string) bool { return policy.Within(path, r.Home+name) })
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if isHomeSetting && dir == r.Home {
			break // They are no part of a working directory at or above the home directory.
		}
		if r.isFirst && dir == r.Dir {
			continue
		}
		if exists(projectIn(r.cacheStore(), dir)) {
			return true
		}
	}
	return false
}

// makeFolder makes one of our folders, and returns its physical path. If it cannot, it says so
// and makes a temporary one.
func (r Run) makeFolder(path string, s *Supplied) (string, error) {
	found, _ := r.Trusted(path)
	err := found.Err
	if err == nil && r.hasPlantedLink(found) {
		err = errors.New("a confined program could have made a link on the way to it")
	}
	if err == nil {
		err = os.MkdirAll(found.Path, 0o700)
	}
	if err == nil {
		return found.Path, nil
	}
	s.notef("a temporary folder stands in for %q: %v", path, err)
	return os.MkdirTemp(r.TempDir, "sandwitness-")
}

// replaceIn writes a file in one step. A confined program may have left links in the folder,
// which is why it is an [os.Root].
func replaceIn(root *os.Root, name, text string) error {
	// Renaming over a file waits for the disk, which would slow every start.
	if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(text)) {
		if old, err := root.ReadFile(name); err == nil && string(old) == text {
			return nil
		}
	}
	draft := fmt.Sprintf("%s.%d.new", name, os.Getpid())
	if err := root.RemoveAll(draft); err != nil {
		return err
	}
	f, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return root.Rename(draft, name)
}

// linkIn makes a link, unless something has the name already.
func linkIn(root *os.Root, name, target string) error {
	if err := root.Symlink(target, name); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// whenChanged does a job unless it was last done for this very version of its input.
func whenChanged(root *os.Root, job, version string, do func() error) error {
	stamp := ".sandwitness-" + digest(job)
	if last, _ := root.Readlink(stamp); last == digest(version) {
		return nil
	}
	if err := do(); err != nil {
		return err
	}
	if err := root.RemoveAll(stamp); err != nil {
		return err
	}
	return linkIn(root, stamp, digest(version))
}

// fill opens a folder that confined programs write, for a job that prepares it.
func fill(dir string, job func(*os.Root) error) error {
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		err = job(root)
	}
	if err != nil {
		return fmt.Errorf("cannot prepare %q: %w\nhint: remove that folder, and it is made anew", dir, err)
	}
	return nil
}
