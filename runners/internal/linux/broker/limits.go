//go:build linux

package broker

import (
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// callerLimit returns one of the caller's soft resource limits.
func (c *call) callerLimit(resource int) (uint64, error) {
	limit, err := procfs.Limit(c.tid, resource)
	return limit.Cur, err
}

// outOfDescriptors reports whether the caller is known to have no number left for a new one.
func (c *call) outOfDescriptors() bool {
	limit, err := c.callerLimit(unix.RLIMIT_NOFILE)
	if err != nil {
		return false
	}
	// The highest number is nearly always free, so this seldom takes a second look.
	dir := procfs.Dir(c.tid) + "/fd/"
	for ; limit > 0; limit-- {
		var stat unix.Stat_t
		if unix.Lstat(dir+strconv.FormatUint(limit-1, 10), &stat) != nil {
			return false
		}
	}
	return true
}

// ownFileSizeLimit is held while this process's RLIMIT_FSIZE is raised.
var ownFileSizeLimit sync.Mutex

// withFileSizeLimit runs work with the broker's own RLIMIT_FSIZE at size or more. It puts
// the limit back, as the broker's process may start other programs, which inherit it.
func withFileSizeLimit(size uint64, work func() error) error {
	ownFileSizeLimit.Lock()
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &own); err != nil || own.Cur >= size {
		ownFileSizeLimit.Unlock()
		return work()
	}
	defer ownFileSizeLimit.Unlock()
	// A caller can be above our hard limit only by a privilege that this thread has too.
	if unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: max(size, own.Max)}) == nil {
		defer unix.Setrlimit(unix.RLIMIT_FSIZE, &own) //nolint:errcheck // Lowering a limit cannot fail.
	}
	return work()
}
