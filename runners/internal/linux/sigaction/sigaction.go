//go:build linux

// Package sigaction sets what a signal does, in the ways that os/signal cannot.
package sigaction

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An Action is the kernel's struct sigaction. The zero value is the default.
type Action struct{ handler, flags, restorer, mask uint64 }

// Ignore discards a signal.
var Ignore = Action{handler: 1}

// Of returns what a signal does now.
func Of(signal unix.Signal) (action Action) {
	_ = swap(signal, nil, &action) // only a number that is no signal fails
	return action
}

// Ignores reports whether the action discards its signal.
func (a Action) Ignores() bool { return a.handler == Ignore.handler }

// Set makes the action that of a signal. A forked child may call it.
//
//go:nosplit
//go:norace
func (a *Action) Set(signal unix.Signal) unix.Errno { return swap(signal, a, nil) }

//go:nosplit
//go:norace
func swap(signal unix.Signal, next, previous *Action) unix.Errno {
	const maskSize = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(previous)), maskSize, 0, 0)
	return errno
}

// InterruptsCalls reports whether the action is a handler after which a call that
// was blocked fails with EINTR.
func (a Action) InterruptsCalls() bool { return a.handler > Ignore.handler && a.flags&restarts == 0 }

// restarts is SA_RESTART.
const restarts = 0x10000000

// Faults are the signals that a thread causes itself, and so never inside a call.
var Faults = [...]unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP}

// Interrupt is the signal with which one of our threads ends another's blocked
// call. Go has no use for it.
const Interrupt = unix.Signal(61)

var installInterrupt = sync.OnceValue(func() error { return Interrupting(Interrupt) })

// AcceptInterrupts lets [Interrupt] reach the calling thread.
func AcceptInterrupts() error {
	if err := installInterrupt(); err != nil {
		return err
	}
	return unix.PthreadSigmask(unix.SIG_UNBLOCK, &unix.Sigset_t{Val: [16]uint64{1 << (Interrupt - 1)}}, nil)
}

// Interrupting makes a signal end a blocked call with EINTR, and do nothing else.
func Interrupting(signal unix.Signal) error {
	action := Of(unix.SIGURG) // Go's handler, which drops a signal that nobody asked for
	action.flags &^= restarts
	if errno := action.Set(signal); errno != 0 {
		return errno
	}
	return nil
}

// Info is the start of a siginfo_t.
type Info struct {
	Signal, _, Code, _ int32
	Sender, _          int32
}

// FromKernel is the code of a signal that no process sent, such as a terminal's.
const FromKernel = 0x80

// The handler in the assembly files writes an Info to relayFD.
var relayFD, relayHandler uint64 //nolint:unused // The assembly reads relayFD.

// Relay has each of the signals write its Info to fd. That tells
// who sent a signal, which os/signal does not.
func Relay(fd int, signals ...unix.Signal) {
	relayFD = uint64(fd)
	action := Of(unix.SIGURG) // for its stack and its way back
	action.handler = relayHandler
	for _, signal := range signals {
		_ = action.Set(signal)
	}
}
