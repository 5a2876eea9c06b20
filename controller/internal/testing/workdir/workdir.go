// Package workdir chooses where a run's scratch directory, ${WORK}, is made, and removes it.
package workdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
)

// longestParent leaves room, in the 104 bytes that macOS gives a socket's path,
// for a directory and a socket beneath.
const longestParent = 60

// A Site is what a run needs to know of the runner's machine.
type Site struct {
	// Scratch is the physical path at which the runner is to make ${WORK}.
	Scratch string
	// Warning is set if that is a poor place.
	Warning string
	// Fallbacks are the values of parameters that a profile reads and nobody set.
	Fallbacks map[string]string
}

// NewSite names a new scratch directory on this machine, in workDir unless that is empty.
func NewSite(workDir string) (site Site, err error) {
	var parent string
	if workDir == "" {
		parent, site.Warning = DefaultParent()
	} else if parent, err = usableDir(workDir); err != nil {
		return Site{}, envelope.BadRequest.Errorf("cannot use --work-dir %s: %w", workDir, err)
	}
	site.Scratch = filepath.Join(parent, "sw"+strings.ToLower(rand.Text()[:10]))
	site.Fallbacks = host.Fallbacks()
	return site, nil
}

// DefaultParent returns the directory that holds scratch directories, and a warning if it is a poor one.
var DefaultParent = sync.OnceValues(func() (dir, warning string) {
	return chooseParent(perUserDirs, []string{os.TempDir(), "/tmp", "/var/tmp", "/var/folders", "/dev/shm"})
})

// perUserDirs yields the places for scratch directories, best first.
func perUserDirs(yield func(string) bool) {
	if cache := CacheDir(); cache != "" && !yield(cache) {
		return
	}
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" && !yield(filepath.Join(runtime, "sandwitness")) {
		return
	}
	// CI often points HOME at a temporary directory, while the account has a real one.
	if account, err := user.Current(); err == nil {
		yield(filepath.Join(account.HomeDir, ".cache", "sandwitness"))
	}
}

// chooseParent avoids the temporary directories because many profiles allow them
// wholesale, which would turn every denial that a specimen expects into an allow.
func chooseParent(candidates iter.Seq[string], temporary []string) (dir, warning string) {
	for _, dir := range temporary {
		if physical, err := filepath.EvalSymlinks(dir); err == nil {
			temporary = append(temporary, physical)
		}
	}
	suitable := func(dir string) bool {
		isAbove := func(above string) bool { return strings.HasPrefix(dir+"/", filepath.Clean(above)+"/") }
		return filepath.IsAbs(dir) && len(dir) <= longestParent && !slices.ContainsFunc(temporary, isAbove)
	}
	for candidate := range candidates {
		if !suitable(candidate) {
			continue
		}
		if physical, err := usableDir(candidate); err == nil && suitable(physical) {
			return physical, ""
		}
	}
	dir = ShortTempDir()
	return dir, fmt.Sprintf("${WORK} is under the temporary directory %s, which many profiles allow wholesale; --work-dir chooses another place", dir)
}

// usableDir makes a directory if need be, and returns its physical path if we may write there.
func usableDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return writableDir(dir)
}

func writableDir(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	physical, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return "", err
	}
	return physical, unix.Access(physical, unix.W_OK|unix.X_OK)
}

// ShortTempDir returns a temporary directory in which a socket's name fits.
func ShortTempDir() string {
	for _, candidate := range []string{os.TempDir(), "/tmp", "/var/tmp", CacheDir()} {
		if dir, err := writableDir(candidate); candidate != "" && err == nil && len(dir) <= longestParent {
			return dir
		}
	}
	return os.TempDir()
}

// Remove removes what a runner left, which is nothing unless it died.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// A step may have taken away the permissions of a directory.
	unlock := func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return err
	}
	return errors.Join(filepath.WalkDir(dir, unlock), os.RemoveAll(dir))
}

// CacheDir is the per-user directory for what can be made again, or "".
func CacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "sandwitness")
}
