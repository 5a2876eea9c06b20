//go:build linux

package tracer

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// The kernel's own errors, which its signal handling turns into a restart or EINTR.
const (
	// RestartIfAsked is ERESTARTSYS: EINTR, unless the handler has SA_RESTART.
	RestartIfAsked unix.Errno = 512
	// RestartAlways is ERESTARTNOINTR.
	RestartAlways unix.Errno = 513
)

// An injection is a call that a thread makes because we have set its registers.
type injection struct {
	Syscall
	// yields is set for a call that is the program's own. Signals stay unblocked, any
	// other stop ends it, and its done function leaves the thread for the caller to resume.
	yields bool
	// cloned, if set, is told of a thread that the call has made.
	cloned func(id int)
	// done gets the result. It is called with the thread stopped, or gone.
	done func(result int, err error)
}

// syscallInfo is struct ptrace_syscall_info. On the way out of a call, number
// holds the result.
type syscallInfo struct {
	stop   uint8
	_      [3]uint8
	arch   uint32
	_      [2]uint64 // the instruction and stack pointers
	number uint64
	args   [6]uint64
	_      uint64
}

func (t *tracee) syscallInfo() (info syscallInfo, err error) {
	return info, ptraceWith(unix.PTRACE_GET_SYSCALL_INFO, t.id, unsafe.Sizeof(info), &info)
}

func (info *syscallInfo) call() Syscall { return Syscall{uint32(info.number), info.args} }

// Injected reports whether a trapped call is one that we had the thread make.
func (t *Tracer) Injected(id int, call Syscall) bool {
	if thread := t.find(id); thread != nil {
		injected := thread.injection.Load()
		return injected != nil && injected.Syscall == call
	}
	return false
}

// inject has a stopped thread make a call. The registers must point at a system
// call instruction. Unless the call yields, the thread must have every signal blocked.
func (t *tracee) inject(at registers, call *injection) {
	t.injection.Store(call)
	at.setCall(call.Syscall)
	_ = t.setRegisters(&at) // it fails only if the thread has been killed
	t.resume(0)
}

// atSyscallStop follows an injected call in and out of the kernel.
func (t *tracee) atSyscallStop() {
	call := t.injection.Load()
	info, err := t.syscallInfo()
	result := int(info.number)
	switch {
	case err != nil:
		t.kill()
	case call == nil:
		t.resume(0)
	case info.stop == unix.PTRACE_SYSCALL_INFO_ENTRY:
		// Another thread can rewrite the instruction, and so have its own code run.
		// That must not get to make a call, as ours are not judged.
		if info.arch != seccomp.NativeArch() || info.number != uint64(call.Number) || info.args != call.Args {
			t.kill()
			return
		}
		t.resume(0)
	case call.yields:
		if t.endInjection(max(result, 0), nil); t.injection.Load() == nil {
			t.resume(0)
		}
	case result == -int(RestartIfAsked) || result == -int(RestartAlways): // the process is being stopped
		t.resume(0)
	case -4096 < result && result < 0:
		t.endInjection(0, unix.Errno(-result))
	default:
		t.endInjection(result, nil)
	}
}

// yield gives up a call that has not been entered yet, if it is one that gives way to a stop.
func (t *tracee) yield() {
	if call := t.injection.Load(); call != nil && call.yields {
		t.endInjection(0, nil)
	}
}

func (t *tracee) endInjection(result int, err error) {
	if call := t.injection.Swap(nil); call != nil {
		call.done(result, err)
	}
}

// mask returns the signals that a stopped thread blocks.
func (t *tracee) mask() (mask uint64) {
	_ = ptraceWith(unix.PTRACE_GETSIGMASK, t.id, unsafe.Sizeof(mask), &mask) // zero if it has been killed
	return mask
}

func (t *tracee) setMask(mask uint64) error {
	return ptraceWith(unix.PTRACE_SETSIGMASK, t.id, unsafe.Sizeof(mask), &mask)
}
