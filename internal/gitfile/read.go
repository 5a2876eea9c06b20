// Package gitfile reads git's files without running git, and tells whether a change to
// one could make git run a program.
package gitfile

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// maxSize is far more than any config, or the steps of any rebase.
const maxSize = 16 << 20

// Read is [ReadAt] for an absolute path.
func Read(path string) ([]byte, error) { return ReadAt(unix.AT_FDCWD, path) }

// ReadAt reads a regular file in an open directory. It refuses a link, and never waits for a FIFO.
func ReadAt(dir int, name string) ([]byte, error) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, unix.EINVAL
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(text) > maxSize {
		return nil, unix.EFBIG
	}
	return text, err
}
