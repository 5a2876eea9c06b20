//go:build linux

package tracer

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// Until the broker has received a trapped call, its thread sleeps in a way that any
// signal ends with ERESTARTSYS. If the handler lacks SA_RESTART the call then fails
// with EINTR, even one such as stat that never blocks. Nothing has been done by
// then, so the call can be made again after the handler, as if the signal had come
// just before it.

// wasNeverReceived reports whether a call that a signal has interrupted was still
// on its way to the broker.
func (t *tracee) wasNeverReceived(call Syscall, signal unix.Signal) bool {
	sandbox := *t.tracer.sandbox.Load()
	if blocked, found := sandbox.Blocked(t.id); found && blocked == call {
		// Without a handler the call goes on, and the next signal finds it here too.
		if t.catches(signal) {
			sandbox.Unblocked(t.id)
		}
		return false
	}
	carried := t.carried.Load()
	return carried != nil && *carried == call || sandbox.Traps(call)
}

func (t *tracee) catches(signal unix.Signal) bool {
	status, _ := procfs.ReadStatus(t.id)
	return status.HasSignal("SigCgt", signal)
}
