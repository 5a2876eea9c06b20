package host

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// Files is where a policy finds the files that it names: on the [Disk], or in a git revision.
type Files interface {
	// Type follows links, and returns the type bits of a file's mode.
	Type(path string) (fs.FileMode, error)
	// ReadFile is as the function [ReadFile].
	ReadFile(path string, limit int) ([]byte, error)
	// EvalSymlinks is as [filepath.EvalSymlinks], but its result may be absolute.
	EvalSymlinks(path string) (string, error)
	// Lookup is as the function [Lookup].
	Lookup(path string) (policy.Vnode, string, error)
}

// Disk is this machine's files as they are now.
type Disk struct{}

// Type implements [Files].
func (Disk) Type(path string) (fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Mode().Type(), nil
}

// ReadFile implements [Files].
func (Disk) ReadFile(path string, limit int) ([]byte, error) { return ReadFile(path, limit) }

// EvalSymlinks implements [Files].
func (Disk) EvalSymlinks(path string) (string, error) { return filepath.EvalSymlinks(path) }

// Lookup implements [Files].
func (Disk) Lookup(path string) (policy.Vnode, string, error) { return Lookup(path) }
