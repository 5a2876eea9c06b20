package startup

import (
	"runtime"
	"syscall"
	"unsafe"
)

// A State is what a program inherits across execve and Go's runtime does not keep.
// Before main it installs handlers over ignored signals, unblocks others, and opens
// /dev/null for a closed stdin, stdout or stderr.
type State struct {
	// Ignored and Blocked have bit N-1 set for signal N.
	Ignored, Blocked uint64
	// Closed has bit N set if descriptor N was closed, for 0, 1 and 2.
	Closed uint64
}

// Inherited is filled in by the entry point in the assembly files, which runs before
// the runtime. A binary has that entry point if it is linked with
//
//	-ldflags=-E=sandwitness_entry
//
// as the Makefile does. Otherwise Inherited has only what the runtime left alone.
var Inherited State

var (
	// recorded is set by the entry point.
	recorded bool
	// scratch is where the entry point reads each signal's action.
	scratch sigaction //nolint:unused // The assembly uses it.
)

const (
	lastSignal    = 64
	signalSetSize = 8
	setMask       = 2 // SIG_SETMASK
	ignore        = 1 // SIG_IGN
	badDescriptor = syscall.EBADF
)

// A sigaction is the kernel's struct of that name.
type sigaction struct{ handler, flags, restorer, mask uint64 }

func init() {
	if !recorded {
		Inherited = current()
	}
	Inherited.Adopt()
}

func current() (s State) {
	for signal := range uintptr(lastSignal) {
		var action sigaction
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal+1, 0, uintptr(unsafe.Pointer(&action)), signalSetSize, 0, 0)
		if action.handler == ignore {
			s.Ignored |= 1 << signal
		}
	}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, setMask, 0, uintptr(unsafe.Pointer(&s.Blocked)), signalSetSize, 0, 0)
	return s
}

// Adopt makes s the state that this process hands on. A descriptor that was closed
// stays /dev/null until execve, so that no file of ours takes its number.
func (s State) Adopt() {
	Inherited = s
	for fd := range 3 {
		if s.Closed>>fd&1 != 0 {
			syscall.CloseOnExec(fd)
		}
	}
}

// RestoreSignals ignores the signals that were ignored, and gives the calling thread
// the mask. It is for the moment before execve, and a forked child may call it.
//
//go:nosplit
//go:norace
func (s *State) RestoreSignals() {
	action := sigaction{handler: ignore}
	for signal := uintptr(0); signal < lastSignal; signal++ {
		if s.Ignored>>signal&1 != 0 {
			_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal+1, uintptr(unsafe.Pointer(&action)), 0, signalSetSize, 0, 0)
		}
	}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, setMask, uintptr(unsafe.Pointer(&s.Blocked)), 0, signalSetSize, 0, 0)
}

// Exec is execve, with the inherited state put back. If it fails, the caller should
// do no more than try another Exec, or report that and exit.
func Exec(path string, args, environment []string) error {
	runtime.LockOSThread()
	Inherited.RestoreSignals()
	return syscall.Exec(path, args, environment)
}
