//go:build linux

package broker

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// A handler's other ways to end a call.
var (
	errContinue = errors.New("the kernel makes the call")
	errAnswered = errors.New("the call has been answered")
	// errSucceeded is nil for a step that would otherwise be followed by others.
	errSucceeded = errors.New("the call has been made")
)

// serve deals with the notice that the thread has just received.
func (c *call) serve() {
	trapped := tracer.Syscall{Number: c.notice.Number, Args: c.notice.Args}
	c.progress = progress{tid: int(c.notice.Thread)}
	if c.tracer.Injected(c.tid, trapped) {
		c.serveInjected()
		return
	}
	c.made, c.carried = c.tracer.Carried(c.tid, trapped)
	c.notice.Number = c.made.Number
	if c.handOver() {
		return
	}
	c.blocked.take(c.tid)
	err := c.decide()
	// The caller may go on to unmount or execute what we hold, so we let go first.
	c.letGo()
	c.answer(err)
}

// decide takes a call through each layer that binds the caller, and then performs it.
func (c *call) decide() error {
	if err := c.identify(); err != nil {
		return err
	}
	if c.notice.Arch != seccomp.NativeArch() || c.notice.Number > calls.Newest || seccomp.IsUnassigned(c.notice.Number) {
		return c.refuseCall(seccomp.Fail(unix.ENOSYS).Because(strconv.Itoa(int(c.notice.Number)),
			"the call is of another ABI, such as a 32-bit program's, or newer than any that the broker knows"))
	}
	c.Call = c.calls[c.notice.Number]
	c.followAgain()
	if err := c.checkUntracedExec(); err != nil {
		return err
	}
	if c.isPrctl(calls.Control) {
		return c.control()
	}
	if err := c.decodeOpenat2(); err != nil {
		return err
	}
	needsBroker := false
	for i := range c.layers {
		layer := &c.layers[i]
		if err := c.admit(layer); err != nil {
			return err
		}
		switch result := layer.Filter.Decide(c.notice.Number, &c.notice.Args, c.callerPID); result {
		case seccomp.Allow:
		case seccomp.Trap:
			needsBroker = true
		default:
			return c.refuseCall(result)
		}
	}
	// What was decided by reading the caller's memory holds only for our copy of it.
	if !needsBroker && !c.emptyPath && c.supplied == nil && c.how == nil {
		return errContinue
	}
	return c.handle()
}

// identify finds the layers that bind the caller, and takes on its credentials.
func (c *call) identify() (err error) {
	c.setDomain(c.domains.root)
	if err := c.impersonate(c.thread); err != nil {
		return err
	}
	theirs, err := c.domains.of(c.tid)
	if err != nil {
		return c.decline(Event{Operation: "broker"}, unix.ENOSYS, "the broker cannot tell which policies bind this process: "+err.Error())
	}
	c.setDomain(theirs)
	return nil
}

func (c *call) setDomain(d *domain) {
	c.domain, c.Watched, c.layers = d, &d.watched, c.layers[:0]
	for _, layer := range d.layers {
		c.layers = append(c.layers, layerBinding{Layer: layer, Policy: layer.currentPolicy(), promised: pledge.Unpledged})
	}
}

// admit applies the part of a layer that comes before any path is looked up.
func (c *call) admit(layer *layerBinding) error {
	switch {
	case layer.Promises != nil:
		return c.keepPromises(layer)
	case layer.Observe != nil:
		c.observe(layer)
	}
	return nil
}

func (c *call) isPrctl(option uint32) bool {
	return c.notice.Number == unix.SYS_PRCTL && uint32(c.notice.Args[0]) == option
}

// refuseCall logs a call that a filter refuses whatever the policy says of it.
func (c *call) refuseCall(result seccomp.Result) error {
	if c.notice.Number == unix.SYS_CLONE3 && c.canUseClone() {
		return result.Errno()
	}
	event := Event{Operation: "system-call", Subject: policy.Subject{NameKind: "call-name", Name: result.Call}}
	return c.decline(event, result.Errno(), result.Reason)
}

// canUseClone reports whether a clone3 asks for nothing that clone lacks. The C
// library then falls back on clone, so the program has not been refused anything.
func (c *call) canUseClone() bool {
	var flags uint64
	err := c.copyDirectly(unix.SYS_PROCESS_VM_READV, c.notice.Args[0], bytesOf(&flags))
	return err != nil || flags&(unix.CLONE_INTO_CGROUP|unix.CLONE_NEWTIME) == 0
}

// answer ends the call as a handler's result says.
func (c *call) answer(err error) {
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case err == nil, errors.Is(err, errSucceeded):
		c.listener.Return(c.notice.ID, c.result)
	case errno == tracer.RestartIfAsked:
		c.blocked.put(c.tid, c.made)
		c.listener.Fail(c.notice.ID, errno)
	case isErrno:
		c.listener.Fail(c.notice.ID, errno)
	case errors.Is(err, errContinue):
		c.letKernelMakeCall()
	case !errors.Is(err, errAnswered):
		c.listener.Fail(c.notice.ID, unix.EPERM)
	}
}

func (c *call) letKernelMakeCall() {
	if c.mayBlockInKernel() {
		c.blocked.put(c.tid, c.made)
	}
	switch {
	case !c.carried:
		c.listener.Continue(c.notice.ID)
	case c.tracer.Pass(c.tid, c.made) == nil:
		c.listener.Fail(c.notice.ID, tracer.RestartAlways)
	default:
		c.listener.Fail(c.notice.ID, unix.ENOSYS)
	}
}

// mayBlockInKernel reports whether a call that we let continue could fail with EINTR if
// it were not confined. For any other, the tracer restarts it.
func (c *call) mayBlockInKernel() bool {
	args := &c.notice.Args
	switch c.notice.Number {
	case unix.SYS_IOCTL:
		return !c.neverBlocks && mayBlockOnDevice(uint32(args[1]))
	case unix.SYS_WRITE, unix.SYS_WRITEV:
		return !c.neverBlocks
	case unix.SYS_FCNTL:
		return uint32(args[1]) == unix.F_SETLKW || uint32(args[1]) == unix.F_OFD_SETLKW
	case unix.SYS_FLOCK:
		return args[1]&unix.LOCK_NB == 0
	case unix.SYS_RT_SIGACTION, unix.SYS_PRCTL, unix.SYS_PTRACE, unix.SYS_SETSOCKOPT, unix.SYS_SET_TID_ADDRESS, unix.SYS_GETCWD,
		unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT,
		unix.SYS_MMAP, unix.SYS_MPROTECT, unix.SYS_SETPGID, unix.SYS_SETSID, unix.SYS_SETRLIMIT, unix.SYS_PIDFD_OPEN,
		unix.SYS_GETPRIORITY, unix.SYS_SETPRIORITY, unix.SYS_SCHED_SETAFFINITY:
		return false
	}
	if c.Call == nil {
		return true
	}
	switch c.Kind {
	case calls.Open:
		return c.flags()&unix.O_PATH == 0
	case calls.Connect, calls.SendTo, calls.SendMsg, calls.SendMmsg:
		return true
	}
	return false
}

// mayBlockOnDevice is false of the requests of ioctl that only read, and of those that set up a terminal.
func mayBlockOnDevice(request uint32) bool {
	const directionShift, onlyReads = 30, 2
	switch request {
	case unix.TIOCSWINSZ, unix.TIOCSPTLCK, unix.TIOCSCTTY, unix.TIOCNOTTY, unix.TIOCGSID, unix.TIOCOUTQ, unix.TIOCPKT:
		return false
	}
	return request>>directionShift != onlyReads
}
