//go:build linux

package broker

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// callerLimit returns one of the caller's soft resource limits.
func (c *call) callerLimit(resource int) (uint64, error) {
	var limit unix.Rlimit
	if unix.Prlimit(c.tid, resource, nil, &limit) == nil {
		return limit.Cur, nil
	}
	// prlimit refuses if the caller's real and effective ids differ, but anyone may read
	// this table. After its heading it has a line for each resource, in their order.
	table, err := os.ReadFile(procfs.Dir(c.tid) + "/limits")
	if err != nil {
		return 0, err
	}
	const nameWidth, valueWidth = 26, 20
	lines := strings.Split(string(table), "\n")[1:]
	if resource >= len(lines) || len(lines[resource]) < nameWidth+valueWidth {
		return 0, unix.ESRCH // the table of a process that has ended is empty
	}
	soft := strings.TrimSpace(lines[resource][nameWidth:][:valueWidth])
	if soft == "unlimited" {
		return unix.RLIM_INFINITY, nil
	}
	return strconv.ParseUint(soft, 10, 64)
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
