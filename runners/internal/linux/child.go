//go:build linux

package linux

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/startup"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

// A Child is a process that has applied a plan and waits to execute a program.
// It is a bare clone that shares our memory until then. To start a Go program, or
// even to copy our address space, would take a millisecond more.
type Child struct {
	PID int
	// Listener is our descriptor for its trapped calls, unless the plan is nested.
	Listener int
	socket   int
}

// A launch is all that the child needs, since it cannot allocate.
type launch struct {
	// images are tried in turn while the kernel does not know the file's format.
	images      [2]image
	environment []*byte
	ruleset     int
	loader      *seccomp.Loader
	socket      int
	parentsEnd  int
	pidfd       int32
	files       unix.Rlimit
	mask        unix.Sigset_t
	// caught has a bit for each signal that must go back to its default.
	caught    uint64
	byDefault sigaction.Action
	report    report
}

// launches are never freed, as the collector cannot see that a child still uses one.
var launches struct {
	sync.Mutex
	all []*launch
}

type image struct {
	path *byte
	args []*byte
}

// A report is what the child says when a stage fails, and when it is confined.
type report struct {
	stage, value uintptr
	errno        unix.Errno
}

const (
	stageProcess = iota
	stageLandlock
	stageFilter
	stageExec
)

// Fork starts a child that is to run a program. It must be called on a thread
// that is locked and lives as long as the process, as the child dies with it.
func (p *Plan) Fork(program string, args, environment []string) (*Child, error) {
	l := &launch{ruleset: -1, files: inheritedFileLimit()}
	if p.Ruleset != nil {
		l.ruleset = int(p.Ruleset.Fd())
	}
	var errs [3]error
	l.images[0], errs[0] = newImage(program, args)
	// A file with no #! line goes to the shell, as with execvp.
	l.images[1], errs[1] = newImage("/bin/sh", append([]string{"sh", program}, args[1:]...))
	l.environment, errs[2] = syscall.SlicePtrFromStrings(environment)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for signal := unix.Signal(1); signal <= 64; signal++ {
		if !sigaction.Of(signal).Ignores() {
			l.caught |= 1 << (signal - 1)
		}
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	l.parentsEnd, l.socket = pair[0], pair[1]
	if l.loader, err = p.Filter.Loader(!p.Nested, l.socket); err != nil {
		return nil, err
	}

	pid, err := l.fork()
	if err != nil {
		return nil, fmt.Errorf("fork: %w", err)
	}
	child := &Child{PID: pid, socket: pair[0]}
	// Until the child has reported, to close its end would close it for the child too.
	for either := []unix.PollFd{{Fd: int32(pair[0]), Events: unix.POLLIN}, {Fd: l.pidfd, Events: unix.POLLIN}}; ; {
		if _, err := unix.Poll(either, -1); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	unix.Close(pair[1])
	unix.Close(int(l.pidfd))
	confined, ok := child.receive()
	if ok && confined.errno == 0 {
		child.Listener = int(confined.value)
		return child, nil
	}
	child.Abandon()
	switch {
	case !ok:
		return nil, errors.New("the child ended before it was confined")
	case confined.stage == stageFilter:
		return nil, l.loader.Explain(confined.errno)
	case confined.stage == stageLandlock:
		return nil, fmt.Errorf("landlock_restrict_self: %w", confined.errno)
	default:
		return nil, fmt.Errorf("prctl or close_range: %w", confined.errno)
	}
}

func newImage(path string, args []string) (image, error) {
	pointer, pathErr := syscall.BytePtrFromString(path)
	pointers, argsErr := syscall.SlicePtrFromStrings(args)
	return image{pointer, pointers}, errors.Join(pathErr, argsErr)
}

// inheritedFileLimit returns the limit that Go raised at start-up. Go puts it
// back before any execve, even one that fails, and gives no other way to it.
func inheritedFileLimit() (inherited unix.Rlimit) {
	var raised unix.Rlimit
	_ = unix.Prlimit(0, unix.RLIMIT_NOFILE, nil, &raised)
	_ = syscall.Exec("", nil, nil)
	_ = unix.Prlimit(0, unix.RLIMIT_NOFILE, &raised, &inherited)
	return inherited
}

func (c *Child) receive() (r report, ok bool) {
	n, err := unix.Read(c.socket, unsafe.Slice((*byte)(unsafe.Pointer(&r)), unsafe.Sizeof(r)))
	return r, err == nil && n == int(unsafe.Sizeof(r))
}

// Run lets the child execute its program. Its calls must be served by now.
func (c *Child) Run() error {
	_, err := unix.Write(c.socket, []byte{1})
	return err
}

// Abandon ends and reaps a child that is not to run its program after all.
func (c *Child) Abandon() {
	_ = unix.Kill(c.PID, unix.SIGKILL) // it is ours until it is reaped
	_, _ = unix.Wait4(c.PID, nil, 0, nil)
	unix.Close(c.socket)
}

// Failure returns the error of execve, if that is why the child has ended.
func (c *Child) Failure() error {
	if r, ok := c.receive(); ok {
		return r.errno
	}
	return nil
}

// fork starts the child, which shares our descriptors until it is confined. That is how
// we come by its listener: containers refuse pidfd_getfd.
func (l *launch) fork() (pid int, err error) {
	// The stack is far larger than the child needs, as a tracer may write below its top.
	const stackSize, roomForArguments = 256 << 10, 64
	stack, err := unix.Mmap(-1, 0, stackSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_STACK)
	if err != nil {
		return 0, err
	}
	launches.Lock()
	launches.all = append(launches.all, l)
	launches.Unlock()

	everything := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &everything, &l.mask); err != nil {
		return 0, err
	}
	const flags = uintptr(unix.SIGCHLD) | shareMemory | unix.CLONE_FILES | unix.CLONE_PIDFD
	pid = cloneChild(flags, uintptr(unsafe.Pointer(&stack[stackSize-roomForArguments])), &l.pidfd, l)
	err = unix.PthreadSigmask(unix.SIG_SETMASK, &l.mask, nil)
	if pid < 0 {
		return 0, unix.Errno(-pid)
	}
	return pid, err
}

// cloneChild is clone(2), after which the child calls runChild. It returns the pid, or minus the error.
func cloneChild(flags, stack uintptr, pidfd *int32, l *launch) int

var _ = runChild // Only the assembly calls it.

// runChild has one thread, with every signal blocked, and must stay out of the runtime.
// It may write only to its launch, and never a pointer.
//
//go:nosplit
//go:norace
//go:nocheckptr
func runChild(l *launch) {
	l.confine()
	if _, _, errno := unix.RawSyscall6(unix.SYS_CLOSE_RANGE, uintptr(l.parentsEnd), uintptr(l.parentsEnd), unix.CLOSE_RANGE_UNSHARE, 0, 0, 0); errno != 0 {
		l.report.stage, l.report.errno = stageProcess, errno
	}
	l.send()
	// If the parent has died, there is nothing to read.
	if n, _, _ := unix.RawSyscall6(unix.SYS_READ, uintptr(l.socket), uintptr(unsafe.Pointer(&l.report.value)), 1, 0, 0, 0); n == 1 && l.report.errno == 0 {
		l.exec()
		l.send()
	}
	for {
		_, _, _ = unix.RawSyscall6(unix.SYS_EXIT_GROUP, 1, 0, 0, 0, 0, 0)
	}
}

//go:nosplit
//go:norace
//go:nocheckptr
func (l *launch) confine() {
	for signal := unix.Signal(1); signal <= 64; signal++ {
		if l.caught>>uint(signal-1)&1 != 0 {
			_ = l.byDefault.Set(signal)
		}
	}
	_, _, _ = unix.RawSyscall6(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, uintptr(unsafe.Pointer(&l.files)), 0, 0, 0)
	_, _, _ = unix.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0, 0)
	r := &l.report
	if _, _, r.errno = unix.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0); r.errno != 0 {
		return
	}
	if r.stage = stageLandlock; l.ruleset >= 0 {
		if _, _, r.errno = unix.RawSyscall6(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(l.ruleset), 0, calls.Control, 0, 0, 0); r.errno != 0 {
			return
		}
	}
	r.stage = stageFilter
	r.value, r.errno = l.loader.Load()
}

//go:nosplit
//go:norace
//go:nocheckptr
func (l *launch) exec() {
	startup.Inherited.RestoreSignals()
	l.report.stage, l.report.errno = stageExec, unix.ENOEXEC
	for i := 0; i < len(l.images) && l.report.errno == unix.ENOEXEC; i++ {
		_, _, l.report.errno = unix.RawSyscall6(unix.SYS_EXECVE, uintptr(unsafe.Pointer(l.images[i].path)),
			uintptr(unsafe.Pointer(unsafe.SliceData(l.images[i].args))), uintptr(unsafe.Pointer(unsafe.SliceData(l.environment))), 0, 0, 0)
	}
}

//go:nosplit
//go:norace
//go:nocheckptr
func (l *launch) send() {
	_, _, _ = unix.RawSyscall6(unix.SYS_WRITE, uintptr(l.socket), uintptr(unsafe.Pointer(&l.report)), unsafe.Sizeof(l.report), 0, 0, 0)
}
