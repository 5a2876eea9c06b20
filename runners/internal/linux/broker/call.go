//go:build linux

package broker

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// A call is the trapped call that a thread is serving.
type call struct {
	*Broker
	thread *thread
	notice seccomp.Notice
	// held are the descriptors to close when it ends.
	held []int
	progress
}

// progress is what is learned and decided during one call.
type progress struct {
	*calls.Call
	tid int
	// status is the caller's, read when first needed.
	status procfs.Status
	// result is what the call returns if its handler gives no error.
	result int
	// umask and workingDir, if set, are what the acting thread needs.
	umask, workingDir *int
	mayBeInterrupted  bool

	// promised are the caller's promises, if wary says that it has made any.
	promised pledge.Promises
	wary     bool
	// unbound is set when the policy does not apply to this call.
	unbound bool
	// emptyPath and supplied hold the call to the path or the file that it was
	// let through for.
	emptyPath bool
	supplied  *object
	// how is the broker's copy of the arguments of openat2, and nil for any other call.
	how *unix.OpenHow
}

// A handler's other ways to end a call.
var (
	errContinue = errors.New("the kernel makes the call")
	errAnswered = errors.New("the call has been answered")
)

func (c *call) handle() error {
	if c.Call == nil {
		return unix.ENOSYS
	}
	switch c.Kind {
	case calls.Open:
		return c.open()
	case calls.Stat:
		return c.stat()
	case calls.Statx:
		return c.statx()
	case calls.Statfs:
		return c.statfs()
	case calls.Access:
		return c.access()
	case calls.Readlink:
		return c.readlink()
	case calls.Chdir:
		return c.chdir()
	case calls.Watch:
		return c.addWatch()
	case calls.GetXattr, calls.ListXattr:
		return c.readXattr()
	case calls.SetXattr, calls.RemoveXattr:
		return c.writeXattr()
	case calls.Mkdir, calls.Mknod, calls.Symlink:
		return c.make()
	case calls.Unlink:
		return c.unlink()
	case calls.Rename:
		return c.rename()
	case calls.Link:
		return c.link()
	case calls.Chmod:
		return c.chmod()
	case calls.Chown:
		return c.chown()
	case calls.Utime, calls.Utimes, calls.Utimens:
		return c.setTimes()
	case calls.Truncate:
		return c.truncate()
	case calls.Exec:
		return c.exec()
	case calls.Ioctl:
		return c.ioctl()
	case calls.Memfd:
		return c.memfd()
	case calls.Fork, calls.SharedMemory, calls.Semaphore, calls.MessageQueue:
		return c.bare()
	case calls.Kill, calls.ThreadKill, calls.PidfdKill, calls.SetOwner:
		return c.signal()
	case calls.SetLimit:
		return c.setLimit()
	case calls.Socket:
		return c.socket()
	case calls.Connect:
		return c.connect()
	case calls.Bind:
		return c.bind()
	case calls.Listen:
		return c.listen()
	case calls.SendTo, calls.SendMsg, calls.SendMmsg:
		return c.send()
	case calls.Credentials:
		c.diverged.Store(true)
		return errContinue
	case calls.Restrict:
		return c.restrict()
	case calls.AddRule:
		return c.addRule()
	default:
		return unix.ENOSYS
	}
}

func (c *call) serve() {
	c.progress = progress{Call: c.calls[c.notice.Number], tid: int(c.notice.Thread)}
	err := c.impersonate(c.thread)
	if err == nil {
		err = c.decodeOpenat2()
	}
	switch {
	case err != nil:
	case c.Promises != nil:
		err = c.keepPromises()
	case c.Observer != nil:
		err = c.observe()
	default:
		err = c.handle()
	}
	// The caller may go on to unmount or execute what we hold, so we let go first.
	c.letGo()
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case err == nil:
		c.listener.Return(c.notice.ID, c.result)
	case isErrno:
		c.listener.Fail(c.notice.ID, errno)
	case errors.Is(err, errContinue):
		c.listener.Continue(c.notice.ID)
	case !errors.Is(err, errAnswered):
		c.listener.Fail(c.notice.ID, unix.EPERM)
	}
}

// hold takes the result of a call that opens a descriptor, to close it later.
func (c *call) hold(fd int, err error) (int, error) {
	if err == nil {
		c.held = append(c.held, fd)
	}
	return fd, err
}

func (c *call) letGo() {
	for _, fd := range c.held {
		unix.Close(fd)
	}
	c.held = c.held[:0]
}

// rest returns the nth argument that is particular to the call's kind.
func (c *call) rest(n int) uint64 { return c.notice.Args[c.Rest.Index()+n] }

// integer returns an argument of type int, of which the kernel reads 32 bits.
func (c *call) integer(arg calls.Arg) int { return int(int32(c.notice.Args[arg.Index()])) }

func (c *call) flags() int {
	if c.Flags == 0 {
		return c.Implied
	}
	return c.integer(c.Flags)
}

// confirm checks that the caller still waits, and so that nothing was read from
// a process that has taken over its id.
func (c *call) confirm() error {
	if !c.listener.Waiting(c.notice.ID) {
		return errAnswered
	}
	return nil
}

// act does something that has an effect, as the caller would.
func (c *call) act(work func() error) error {
	return c.actOn(func(*thread) error { return work() })
}

func (c *call) actOn(work func(*thread) error) error {
	rulesets, err := c.rulesets()
	if err != nil {
		return err
	}
	if err := c.confirm(); err != nil {
		return err
	}
	furnished := func(t *thread) error {
		if c.umask != nil {
			unix.Umask(*c.umask)
		}
		if c.workingDir != nil {
			if err := unix.Fchdir(*c.workingDir); err != nil {
				return err
			}
			defer unix.Chdir("/") //nolint:errcheck // It only keeps a mount from being busy.
		}
		return work(t)
	}
	if len(rulesets) > 0 {
		return c.within(rulesets, furnished)
	}
	return furnished(c.thread)
}

// give makes fd, which it closes, the call's result.
func (c *call) give(fd int, closeOnExec, writable bool) error {
	// While we hold a file open to write, the caller cannot execute it. And only
	// an injection that does not end the call can be repeated after a signal.
	end := !writable && !c.mayBeInterrupted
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
