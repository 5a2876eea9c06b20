//go:build linux

package broker

import (
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// A call is the trapped call that a thread is serving.
type call struct {
	*Broker
	thread *thread
	notice seccomp.Notice
	// layers are those that bind the caller, outermost first.
	layers []layerBinding
	// held are the descriptors to close when it ends.
	held []int
	progress
}

// progress is what is learned and decided during one call.
type progress struct {
	*calls.Call
	tid int
	// made is the call as the program made it, and carried says that it came by the tracer.
	made    tracer.Syscall
	carried bool
	// stopped is set if there is no call, and the tracer holds the thread.
	stopped bool
	domain  *domain
	// Watched are the actions that any of the layers may refuse or report.
	Watched *[policy.ActionCount]bool
	// status is the caller's, read when first needed.
	status  procfs.Status
	helpers []*helper

	// result is what the call returns if its handler gives no error.
	result int
	// umask and workingDir, if set, are what the acting thread needs.
	umask, workingDir *int
	// acted is set once something has been done that must not be done twice.
	acted            bool
	mayBeInterrupted bool
	// neverBlocks is set if the file that the call is about rules that out.
	neverBlocks bool

	// emptyPath and supplied hold the call to the path or the file that a promise let
	// it through for. suppliedAs is the name by which the caller asked for that file.
	emptyPath  bool
	supplied   *object
	suppliedAs string
	// how is the broker's copy of the arguments of openat2, and nil for any other call.
	how *unix.OpenHow
}

func (c *call) handle() error {
	if c.Call == nil {
		return c.takeNote()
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
	case calls.Mkdir:
		return c.mkdir()
	case calls.Mknod:
		return c.mknod()
	case calls.Symlink:
		return c.symlink()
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
	case calls.Map:
		return c.mapFile()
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
		return c.setCredentials()
	case calls.Restrict:
		return c.restrict()
	case calls.AddRule:
		return c.addRule()
	default:
		return unix.ENOSYS
	}
}

// takeNote serves the calls that no policy governs, but of which the broker must know.
func (c *call) takeNote() error {
	switch c.notice.Number {
	case unix.SYS_RT_SIGACTION:
		return c.sigaction()
	case unix.SYS_PTRACE:
		return c.ptrace()
	case unix.SYS_SETSOCKOPT:
		c.sendersMatter.Store(true)
		return errContinue
	case unix.SYS_GETPEERNAME:
		return c.getpeername()
	case unix.SYS_GETSOCKOPT:
		return c.socketError()
	case unix.SYS_RECVFROM:
		return c.recvfrom()
	case unix.SYS_RECVMSG:
		return c.recvmsg()
	case unix.SYS_WRITE, unix.SYS_WRITEV: // they are trapped on arm64, for the tracer
		var file unix.Stat_t
		c.neverBlocks = unix.Stat(procfs.Dir(c.tid)+"/fd/"+strconv.Itoa(c.integer(1)), &file) == nil && file.Mode&unix.S_IFMT == unix.S_IFREG
		return errContinue
	case unix.SYS_SET_TID_ADDRESS: // it is trapped for checkUntracedExec
		return errContinue
	default:
		return unix.ENOSYS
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
	for _, h := range c.helpers {
		h.end()
	}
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
	if !c.stopped && !c.listener.Waiting(c.notice.ID) {
		return errAnswered
	}
	return nil
}
