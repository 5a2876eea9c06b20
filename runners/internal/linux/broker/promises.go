//go:build linux

package broker

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/gate"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// Promises are pledge's half of a policy. A filter cannot be lifted or swapped, so
// it traps whatever any process may come to lack, and the broker keeps track.
type Promises struct {
	Pledge *pledge.Pledge
	// Launcher is set if the first process is only there to execute the program.
	// Otherwise it is a worker, which has Pledge.Promises until it narrows them.
	Launcher bool
	// Floor gives the answer to a call that the promises allow.
	Floor *seccomp.Filter
}

// pledged is where the first process, and its forks, stand.
type pledged struct {
	// image is our own executable, which a worker and its forks share until they execute another.
	image    os.FileInfo
	promises atomic.Uint64
	// launcher is the first caller, and launched is set once it has become the program.
	launcher atomic.Int64
	launched atomic.Bool
}

func (b *Broker) startPledged() (err error) {
	if b.Promises != nil {
		b.first.promises.Store(uint64(b.Promises.Pledge.Promises))
		b.first.image, err = os.Stat(ownExecutable)
	}
	return err
}

// promisesHeld also reports whether the caller is a program that was executed.
func (c *call) promisesHeld() (held pledge.Promises, executed bool, err error) {
	if c.Promises.Launcher {
		if launching, err := c.isLauncher(); launching || err != nil {
			return pledge.Unpledged, false, err
		}
		return c.Promises.Pledge.ExecPromises, true, nil
	}
	image, err := os.Stat(procfs.Dir(c.tid) + "/exe")
	if err != nil {
		return 0, false, c.unreachable(err)
	}
	if os.SameFile(image, c.first.image) {
		return pledge.Promises(c.first.promises.Load()), false, nil
	}
	return c.Promises.Pledge.ExecPromises, true, nil
}

// isLauncher reports whether the caller is the first process, before it has become
// the program. Its executable would not tell, as the program may be our own.
func (c *call) isLauncher() (bool, error) {
	first := &c.first
	if first.launched.Load() {
		return false, nil
	}
	// Its execve is always trapped, so no other caller can come before it.
	if first.launcher.CompareAndSwap(0, int64(c.tid)); first.launcher.Load() == int64(c.tid) {
		stat, err := procfs.ReadStat(c.tid)
		if err != nil {
			return false, c.unreachable(err)
		}
		if stat.Forked {
			return true, nil
		}
	}
	first.launched.Store(true)
	return false, nil
}

// keepPromises serves a call in the kernel's order: promises, and then unveil.
func (c *call) keepPromises() error {
	held, executed, err := c.promisesHeld()
	if err != nil {
		return err
	}
	c.promised, c.wary = held, held != pledge.Unpledged
	args := &c.notice.Args
	if !executed && c.notice.Number == unix.SYS_PRCTL && uint32(args[0]) == calls.Pledge {
		return c.narrow(held, pledge.Promises(args[1]))
	}
	// Without execpromises, OpenBSD lifts unveil too.
	c.unbound = executed && held == pledge.Unpledged && !c.Promises.Launcher

	missing, allowed := gate.Check(held, gate.Call{Number: c.notice.Number, Args: args, Thread: c.tid, PID: c.callerPID, Pathless: c.pathless})
	if executed {
		if err := c.supply(held, allowed); !errors.Is(err, errNotSupplied) {
			return err
		}
	}
	if !allowed {
		if c.Call != nil && (executed || c.Kind == calls.Chown) {
			if errno := gate.Optional(held, c.Call, args); errno != 0 {
				return errno
			}
		}
		if errno := c.unasked(held); executed && errno != 0 {
			return errno
		}
		return c.violate(missing)
	}
	if c.emptyPath {
		return c.handle()
	}
	return c.followFloor(c.Promises.Floor)
}

// pathless reports whether the call's path is empty, and holds it to that.
func (c *call) pathless() bool {
	path, err := c.text(c.notice.Args[c.From.Path.Index()])
	c.emptyPath = err == nil && path == ""
	return c.emptyPath
}

func (c *call) narrow(held, next pledge.Promises) error {
	next, err := held.Narrow(next)
	if err != nil {
		return unix.EPERM
	}
	c.first.promises.Store(uint64(next))
	return nil
}

// keepDomain checks a socket's promise when it is given an address. A socket pair
// needs none to be made.
func (c *call) keepDomain(s *socket) error {
	needed := pledge.Route
	if s.isInternet() {
		needed = pledge.Inet
	} else if s.domain == unix.AF_UNIX {
		needed = pledge.Unix
	}
	if c.wary && !c.promised.Has(needed) {
		return c.violate(needed)
	}
	return nil
}

// violate ends the caller with SIGABRT, or under "error" fails its call. Nothing
// can catch OpenBSD's, so a process that might is sent SIGKILL.
func (c *call) violate(missing pledge.Promises) error {
	rule := c.Promises.Pledge.Violation(c.promised, missing)
	event := Event{Operation: rule.Operation, Rule: rule, Message: fmt.Sprintf("pledge %q, syscall %d", missing, c.notice.Number)}
	if c.Call != nil && c.NamesFile() {
		event.Subject.Path, _ = c.text(c.notice.Args[c.From.Path.Index()])
	}
	event.Fatal = !c.promised.Has(pledge.Error)
	c.log(event)
	if !event.Fatal {
		return unix.ENOSYS
	}
	status, _ := c.callerStatus()
	if (status.Number("SigCgt", 16)|status.Number("SigIgn", 16)|status.Number("SigBlk", 16))&(1<<(unix.SIGABRT-1)) != 0 {
		c.raise(unix.SIGKILL)
	} else {
		c.raise(unix.SIGABRT)
	}
	return unix.ENOSYS
}
