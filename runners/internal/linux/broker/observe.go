//go:build linux

package broker

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/gate"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// An Observer is told of all that a sandbox does, so that a policy can be learned.
// Every access is logged, allowed or not.
type Observer struct {
	// Promise is called with each promise that a call needs, or with zero for a
	// call that none allows.
	Promise func(pledge.Promises)
	// Floor gives the answer to a call, as the filter traps all that needs a promise.
	Floor *seccomp.Filter
}

func (c *call) observe() error {
	call := gate.Call{Number: c.notice.Number, Args: &c.notice.Args, Thread: c.tid, PID: c.callerPID, Pathless: c.pathless}
	// The first call is the launcher's execve, which is not the program's.
	for launched := c.first.launched.Swap(true); launched; {
		missing, allowed := gate.Check(pledge.Stdio|pledge.Promises(c.first.promises.Load()), call)
		if allowed || c.wouldBeSupplied() {
			break
		}
		if c.notePromise(missing); missing == 0 {
			break
		}
	}
	return c.followFloor(c.Observer.Floor)
}

func (c *call) notePromise(promise pledge.Promises) {
	c.first.promises.Or(uint64(promise))
	c.Observer.Promise(promise)
}

// wouldBeSupplied reports whether a pledged program gets this with no promise.
// What [call.supply] only fails softly does not count: the program may need the answer.
func (c *call) wouldBeSupplied() bool {
	if c.Call == nil || !c.NamesFile() {
		return c.notice.Number == unix.SYS_MMAP && c.inLoader() || c.turnsOnBTI()
	}
	name, _ := c.text(c.notice.Args[c.From.Path.Index()])
	_, forLibc := gate.LibcFile(pledge.Stdio, path.Clean(name), c.Kind == calls.Open && writes(c.flags()))
	return !c.resolves(unix.RESOLVE_IN_ROOT) && (forLibc || c.inLoader())
}

// followFloor does with a call what the filter would have, had it not been
// trapped for its promises.
func (c *call) followFloor(floor *seccomp.Filter) error {
	switch result := floor.Decide(c.notice.Number, &c.notice.Args, c.callerPID); result {
	case seccomp.Allow:
		if c.how != nil { // the kernel would read openat2's flags again
			return c.handle()
		}
		return errContinue
	case seccomp.Trap:
		return c.handle()
	default:
		return result.Errno()
	}
}
