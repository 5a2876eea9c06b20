//go:build linux

package tracer

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// A process can have only one listener, and a later filter cannot send calls to an
// earlier filter's. So a nested sandbox's filter stops its calls for the tracer,
// which changes their number to one that the first filter always traps. The kernel
// then runs the filters again.

// Carrier is that number. Container runtimes allow it, as Landlock needs it.
const Carrier = unix.SYS_LANDLOCK_ADD_RULE

// carry deals with a call that a filter has stopped for us.
func (t *tracee) carry() {
	if t.injection.Load() != nil {
		return
	}
	info, err := t.syscallInfo()
	call := info.call()
	passing := t.passing.Swap(nil)
	switch {
	case err != nil:
		t.kill()
	case eventMessage(t.id) != seccomp.CarryMark || info.arch != seccomp.NativeArch():
		// The program's own filter, or another ABI's call: as if there were no tracer.
		t.orKill(t.skipCall(unix.ENOSYS))
	case passing == nil || *passing != call:
		t.carried.Store(&call)
		t.orKill(t.setNumber(Carrier))
	}
}

// orKill keeps a call that could not be changed from being made unjudged.
func (t *tracee) orKill(err error) {
	if err != nil {
		t.kill()
	}
}

// Carried returns the call that a thread really made, if what was trapped is its carrier.
func (t *Tracer) Carried(id int, trapped Syscall) (Syscall, bool) {
	if thread := t.find(id); thread != nil && trapped.Number == Carrier {
		if call := thread.carried.Load(); call != nil && call.Args == trapped.Args {
			return *call, true
		}
	}
	return trapped, false
}

// Pass has the kernel make a call that was carried. The carrier must then be
// answered with [RestartAlways].
func (t *Tracer) Pass(id int, call Syscall) error {
	if thread := t.find(id); thread != nil {
		thread.passing.Store(&call)
	}
	return t.Interrupt(id)
}
