//go:build linux

package tracer

import "golang.org/x/sys/unix"

type registers unix.PtraceRegs

// notInCall, as the number of the call in progress, keeps the kernel from restarting it.
const notInCall = ^uint64(0)

func (t *tracee) registers() (r registers, err error) {
	return r, ptraceWith(unix.PTRACE_GETREGS, t.id, 0, &r)
}

func (t *tracee) setRegisters(r *registers) error { return ptraceWith(unix.PTRACE_SETREGS, t.id, 0, r) }

func (r *registers) call() Syscall {
	return Syscall{uint32(r.Orig_rax), [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}}
}

func (r *registers) setCall(call Syscall) {
	r.Rax = uint64(call.Number)
	r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9 = call.Args[0], call.Args[1], call.Args[2], call.Args[3], call.Args[4], call.Args[5]
}

// rewind takes a thread back to just before the call that it was interrupted in.
func (r *registers) rewind() {
	const instructionSize = 2
	r.Rip -= instructionSize
	r.Rax, r.Orig_rax = r.Orig_rax, notInCall
}

// returnedCall returns the call that a thread is on its way back from, if any, and its result.
func (t *tracee) returnedCall(r *registers) (call Syscall, result int, ok bool) {
	return r.call(), int(r.Rax), r.Orig_rax != notInCall
}

// beforeCall points such a thread's registers at the call's instruction again.
func (r registers) beforeCall() registers {
	r.rewind()
	return r
}

func (r *registers) setResult(result int) { r.Rax = uint64(result) }

const sysEpollWait = unix.SYS_EPOLL_WAIT

func negated(errno unix.Errno) uint64 { return -uint64(errno) }

// setNumber changes the call that a filter has stopped.
func (t *tracee) setNumber(number uint32) error {
	r, err := t.registers()
	if err != nil {
		return err
	}
	r.Orig_rax = uint64(number)
	return t.setRegisters(&r)
}

// skipCall fails the call that a filter has stopped.
func (t *tracee) skipCall(errno unix.Errno) error {
	r, err := t.registers()
	if err != nil {
		return err
	}
	r.Orig_rax, r.Rax = notInCall, negated(errno)
	return t.setRegisters(&r)
}

// restoreCarried gives a carried call its own number back, which a restart takes.
func (t *tracee) restoreCarried() {
	call := t.carried.Load()
	if call == nil {
		return
	}
	if r, err := t.registers(); err == nil && r.call() == (Syscall{Carrier, call.Args}) {
		_ = t.setNumber(call.Number)
	}
}

// A heldSignal is needed only on arm64.
type heldSignal struct{}

// deliver lets a thread take the signal that it has stopped for.
func (t *tracee) deliver(signal unix.Signal) {
	r, err := t.registers()
	interrupted := err == nil && r.Orig_rax != notInCall && r.Rax == negated(RestartIfAsked)
	if interrupted && t.wasNeverReceived(r.call(), signal) {
		r.Rax = negated(RestartAlways)
		_ = t.setRegisters(&r)
	}
	t.resume(signal)
}
