//go:build linux

package broker

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// act does something that has an effect, as the caller would.
func (c *call) act(work func() error) error {
	return c.actOn(func(*thread) error { return work() })
}

func (c *call) actOn(work func(*thread) error) error {
	if err := c.confirm(); err != nil {
		return err
	}
	c.acted = true
	asCaller := func(t *thread) error { return c.withCallersContext(func() error { return work(t) }) }
	if len(c.domain.rulesets) > 0 {
		return c.within(c.domain.rulesets, asCaller)
	}
	return asCaller(c.thread)
}

// processContext guards the umask and the working directory, which all of our threads
// share: containers refuse the unshare that would give each thread its own.
var processContext sync.RWMutex

var ownUmask = sync.OnceValue(func() int {
	status, _ := procfs.ReadStatus(os.Getpid())
	return int(status.Number("Umask", 8))
})

// withCallersContext runs work with the umask and working directory that it needs, if any.
func (c *call) withCallersContext(work func() error) error {
	switch {
	case c.umask == nil:
		return work()
	case *c.umask == ownUmask() && c.workingDir == nil:
		processContext.RLock()
		defer processContext.RUnlock()
		return work()
	}
	processContext.Lock()
	defer processContext.Unlock()
	defer unix.Umask(unix.Umask(*c.umask))
	if c.workingDir != nil {
		home, err := c.hold(unix.Open("/proc/self/cwd", unix.O_PATH|unix.O_CLOEXEC, 0))
		if err != nil {
			return err
		}
		if err := unix.Fchdir(*c.workingDir); err != nil {
			return err
		}
		defer unix.Fchdir(home) //nolint:errcheck // The broker uses no relative path of its own.
	}
	return work()
}

// give makes fd, which it closes, the call's result.
func (c *call) give(fd int, closeOnExec, writable bool) error {
	// While we hold a file open to write, the caller cannot execute it. And only
	// an injection that does not end the call can be repeated after a signal.
	end := !writable && !c.mayBeInterrupted && len(c.helpers) == 0
	var err error
	for again := true; again; again = !end && errors.Is(err, unix.EINTR) {
		c.result, err = c.listener.Inject(c.notice.ID, fd, closeOnExec, end)
	}
	unix.Close(fd)
	if err == nil && end {
		return errAnswered
	}
	return err
}
