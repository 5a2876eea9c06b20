//go:build linux

package tracer

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

type registers unix.PtraceRegs

// The register sets: the general registers, and the number of the call in progress.
const generalSet, numberSet = 1, 0x404

func registerSet[T any](request, id int, set uintptr, value *T) error {
	return ptraceWith(request, id, set, &unix.Iovec{Base: (*byte)(unsafe.Pointer(value)), Len: uint64(unsafe.Sizeof(*value))})
}

func (t *tracee) registers() (r registers, err error) {
	return r, registerSet(unix.PTRACE_GETREGSET, t.id, generalSet, &r)
}

func (t *tracee) setRegisters(r *registers) error {
	return registerSet(unix.PTRACE_SETREGSET, t.id, generalSet, r)
}

func (r *registers) call() Syscall { return Syscall{uint32(r.Regs[8]), [6]uint64(r.Regs[:6])} }

func (r *registers) setCall(call Syscall) {
	r.Regs[8] = uint64(call.Number)
	copy(r.Regs[:], call.Args[:])
}

// rewind has nothing to do: arm64 rewinds an interrupted call before it stops the thread.
func (r *registers) rewind() {}

const instructionSize = 4

// returnedCall returns the call that a thread is on its way back from, and its result.
// That has overwritten the first argument, so only a call that the broker saw is known.
func (t *tracee) returnedCall(r *registers) (call Syscall, result int, ok bool) {
	const svc = 0xd4000001
	call, ok = (*t.tracer.sandbox.Load()).Blocked(t.id)
	now := r.call()
	now.Args[0] = call.Args[0]
	var previous uint64
	ok = ok && now == call && ptraceWith(unix.PTRACE_PEEKTEXT, t.id, uintptr(r.Pc-instructionSize), &previous) == nil
	return call, int(r.Regs[0]), ok && uint32(previous) == svc
}

// beforeCall points such a thread's registers at the call's instruction again.
func (r registers) beforeCall() registers {
	r.Pc -= instructionSize
	return r
}

func (r *registers) setResult(result int) { r.Regs[0] = uint64(result) }

// sysEpollWait is no call's number: arm64 has only epoll_pwait.
const sysEpollWait = ^uint32(0)

// setNumber changes the call that a filter has stopped.
func (t *tracee) setNumber(number uint32) error {
	return registerSet(unix.PTRACE_SETREGSET, t.id, numberSet, &number)
}

// skipCall fails the call that a filter has stopped.
func (t *tracee) skipCall(errno unix.Errno) error {
	r, err := t.registers()
	if err != nil {
		return err
	}
	r.Regs[0] = -uint64(errno)
	if err := t.setRegisters(&r); err != nil {
		return err
	}
	return t.setNumber(^uint32(0))
}

// restoreCarried has nothing to do: a restart takes the number from x8, which is intact.
func (t *tracee) restoreCarried() {}

// A heldSignal is one that a thread is to take at its next fault.
type heldSignal struct {
	info unix.Siginfo
	at   registers
	mask uint64
}

// deliver lets a thread take the signal that it has stopped for.
//
// The kernel has already rewound an interrupted call, and will turn it into EINTR
// from a variable that we cannot reach. So the signal is held back, and the thread
// is sent to address zero. The fault is a fresh entry into the kernel, at which the
// registers are put back and the signal takes the place of SIGSEGV.
func (t *tracee) deliver(signal unix.Signal) {
	if held := t.held; held != nil && signal == unix.SIGSEGV {
		t.held = nil
		t.orKill(errors.Join(t.setRegisters(&held.at), t.setMask(held.mask), ptraceWith(unix.PTRACE_SETSIGINFO, t.id, 0, &held.info)))
		t.resume(unix.Signal(held.info.Signo))
		return
	}
	r, err := t.registers()
	ordinary := err == nil && t.held == nil && t.injection.Load() == nil && !slices.Contains(sigaction.Faults[:], signal)
	if !ordinary || !t.wasNeverReceived(r.call(), signal) || !t.catches(signal) {
		t.resume(signal)
		return
	}
	t.held = &heldSignal{at: r, mask: t.mask()}
	r.Pc = 0
	const allButSegv = ^uint64(1 << (unix.SIGSEGV - 1))
	t.orKill(errors.Join(ptraceWith(unix.PTRACE_GETSIGINFO, t.id, 0, &t.held.info), t.setMask(allButSegv), t.setRegisters(&r)))
	t.resume(0)
}
