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

// SetBlocked says that a thread's trapped call has been received and may really
// block, so that EINTR is what the program expects. Nil says that it has made another.
func (t *Tracer) SetBlocked(id int, call *Syscall) {
	if thread := t.find(id); thread != nil {
		thread.blocked.Store(call)
	}
}

// wasNeverReceived reports whether a call that a signal has interrupted was still
// on its way to the broker.
func (t *tracee) wasNeverReceived(call Syscall, signal unix.Signal) bool {
	if blocked := t.blocked.Load(); blocked != nil && *blocked == call {
		// Without a handler the call goes on, and the next signal finds it here too.
		if t.catches(signal) {
			t.blocked.Store(nil)
		}
		return false
	}
	carried := t.carried.Load()
	return carried != nil && *carried == call || (*t.tracer.sandbox.Load()).Traps(call)
}

func (t *tracee) catches(signal unix.Signal) bool {
	status, _ := procfs.ReadStatus(t.id)
	return status.HasSignal("SigCgt", signal)
}
