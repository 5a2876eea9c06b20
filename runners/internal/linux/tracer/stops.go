//go:build linux

package tracer

import (
	"golang.org/x/sys/unix"
)

// syscallStop is the signal of a stop on the way into or out of a call.
const syscallStop = unix.SIGTRAP | 0x80

func eventOf(status unix.WaitStatus) int { return int(status >> 16) }

// handle deals with what wait4 has reported.
func (t *Tracer) handle(id int, status unix.WaitStatus) {
	thread := t.find(id)
	switch {
	case !status.Stopped():
		delete(t.newcomers, id)
		t.forget(id)
		t.report(id, status)
	case eventOf(status) == unix.PTRACE_EVENT_EXEC:
		t.executed(id)
	case thread != nil:
		thread.stopped(status)
	case eventOf(status) == 0: // a child that we do not trace
		t.report(id, status)
	case t.cloning > 0:
		t.newcomers[id] = status
	default:
		t.add(id).stopped(status)
	}
}

func (t *Tracer) report(id int, status unix.WaitStatus) {
	if t.onChild != nil {
		t.onChild(id, status)
	}
}

// executed deals with a process that is about to run a new program. The thread that
// called execve has taken over the first thread's id, and all the others are gone.
func (t *Tracer) executed(pid int) {
	formerID := eventMessage(pid)
	t.forget(formerID)
	t.forget(pid)
	thread := t.add(pid)
	switch (*t.sandbox.Load()).Executed(pid, formerID) {
	case Kill:
		thread.kill()
		return
	case Release:
		thread.leaving.Store(true)
	}
	thread.resume(0)
}

func eventMessage(id int) int {
	var message uint64
	_ = ptraceWith(unix.PTRACE_GETEVENTMSG, id, 0, &message) // zero if the thread was killed
	return int(message)
}

// stopped deals with a stop, and sees to it that the thread runs again. The stops
// are those of ptrace(2), "Stopped states".
func (t *tracee) stopped(status unix.WaitStatus) {
	signal := status.StopSignal()
	switch eventOf(status) {
	case 0:
		if signal == syscallStop {
			t.atSyscallStop()
		} else {
			t.atSignal(signal)
		}
	case unix.PTRACE_EVENT_STOP:
		t.yield()
		t.restoreCarried()
		t.atEventStop(signal)
	case unix.PTRACE_EVENT_SECCOMP:
		t.carry()
		t.resume(0)
	case unix.PTRACE_EVENT_CLONE:
		if call := t.injection.Load(); call != nil && call.cloned != nil {
			call.cloned(eventMessage(t.id))
		}
		t.resume(0)
	default:
		t.resume(0)
	}
}

func (t *tracee) atSignal(signal unix.Signal) {
	t.yield()
	t.restoreCarried()
	t.noticeRequestToLetGo(signal)
	if !t.hideIgnored(signal) {
		t.deliver(signal)
	}
}

func (t *tracee) noticeRequestToLetGo(signal unix.Signal) {
	const sentWithKill = 0 // SI_USER
	var info unix.Siginfo
	if signal == unix.SIGURG && ptraceWith(unix.PTRACE_GETSIGINFO, t.id, 0, &info) == nil && info.Code == sentWithKill {
		go (*t.tracer.sandbox.Load()).AskedToLetGo(t.id)
	}
}

// atEventStop deals with a new thread, one that we interrupted, or one whose
// process has been stopped or continued. The signal is SIGTRAP unless it is stopped.
func (t *tracee) atEventStop(signal unix.Signal) {
	groupStop := signal != unix.SIGTRAP
	t.inGroupStop.Store(groupStop)
	if takeOver := t.atInterrupt; takeOver != nil {
		if t.atInterrupt = nil; takeOver(groupStop) {
			return
		}
	}
	if !groupStop || t.mayLeave() {
		t.resume(0) // a thread that is let go stays stopped with its process
		return
	}
	_ = ptrace(unix.PTRACE_LISTEN, t.id, 0)
	const stoppedMark = 0x7f
	t.tracer.report(t.id, unix.WaitStatus(signal)<<8|stoppedMark)
}

func (t *tracee) mayLeave() bool {
	return t.leaving.Load() && t.injection.Load() == nil && t.atInterrupt == nil && t.held == nil
}

// resume ends a stop, and delivers a signal unless that is zero. It fails only if
// the thread has been killed, which wait4 then reports.
func (t *tracee) resume(signal unix.Signal) {
	switch {
	case t.injection.Load() != nil:
		_ = ptrace(unix.PTRACE_SYSCALL, t.id, uintptr(signal))
	case t.isHelper:
		t.kill()
	case !t.mayLeave():
		_ = ptrace(unix.PTRACE_CONT, t.id, uintptr(signal))
	case ptrace(unix.PTRACE_DETACH, t.id, uintptr(signal)) == nil:
		t.tracer.forget(t.id)
	}
}

// kill ends the thread's whole process. Its id cannot be reused while we trace it.
func (t *tracee) kill() {
	_, _, _ = unix.RawSyscall(unix.SYS_TKILL, uintptr(t.id), uintptr(unix.SIGKILL), 0)
}
