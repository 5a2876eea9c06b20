// Package tempdir gives each run of an app a temporary folder of its own. "app run" makes
// it, and a process that outlives the program holds a lock on it and then removes it.
package tempdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	prefix        = "swtmp-"
	randomLetters = 10
	// longestParent leaves room for a socket's name, as a whole address may have only 103 bytes.
	longestParent = 40
	// grace is more than the time between the making of a folder and its locking.
	grace = time.Minute
)

// Make returns the physical path of a new folder that only the user can enter.
// It is in the user's temporary folder, or in /tmp if that has a long path.
func Make() (dir string, err error) {
	parents := []string{"/tmp"}
	if usual, err := filepath.Abs(os.TempDir()); err == nil {
		// A run within a run can write nowhere but in the outer one's folder.
		if physical, _ := filepath.EvalSymlinks(usual); len(physical) <= longestParent || isOurs(physical) {
			parents = []string{usual, "/tmp"}
		} else {
			parents = append(parents, usual)
		}
	}
	for _, parent := range parents {
		if parent, err = filepath.EvalSymlinks(parent); err != nil {
			continue
		}
		dir = filepath.Join(parent, prefix+strings.ToLower(rand.Text()[:randomLetters]))
		if err = os.Mkdir(dir, 0o700); err == nil {
			return dir, nil
		}
	}
	return "", err
}

// isOurs reports whether a path has a name that Make gives.
func isOurs(path string) bool {
	letters, ok := strings.CutPrefix(filepath.Base(path), prefix)
	return ok && len(letters) == randomLetters && strings.Trim(letters, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Hold marks a folder as in use for as long as this process lives.
// release removes it, and any beside it that killed runs left behind.
func Hold(dir string) (release func(), err error) {
	folder, err := lock(dir, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	return func() {
		Remove(dir)
		_ = folder.Close()
		sweep(filepath.Dir(dir))
	}, nil
}

func lock(dir string, how int) (*os.File, error) {
	if !isOurs(dir) {
		return nil, fmt.Errorf("%s is not the temporary folder of a run", dir)
	}
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), how|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", dir, err), folder.Close())
	}
	return folder, nil
}

// Remove removes a folder as far as it can, and follows no link. A later sweep tries again.
func Remove(dir string) {
	if !isOurs(dir) || os.RemoveAll(dir) == nil {
		return
	}
	// Go's module cache, for one, has folders that may not be written. A root keeps Chmod within its folder.
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return
	}
	defer parent.Close()
	if info, err := parent.Lstat(filepath.Base(dir)); err != nil || !info.IsDir() {
		return
	}
	_ = fs.WalkDir(parent.FS(), filepath.Base(dir), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = parent.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

// sweep removes the user's own folders that no process holds.
func sweep(parent string) {
	listed, err := os.Open(parent)
	if err != nil {
		return
	}
	defer listed.Close()
	names, _ := listed.Readdirnames(0) // unsorted, as the folder may be large and the user is waiting
	for _, name := range names {
		if !isOurs(name) {
			continue
		}
		dir := filepath.Join(parent, name)
		info, err := os.Lstat(dir)
		if err != nil || time.Since(info.ModTime()) < grace {
			continue
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() {
			continue
		}
		if folder, err := lock(dir, syscall.LOCK_EX); err == nil {
			Remove(dir)
			_ = folder.Close()
		}
	}
}
