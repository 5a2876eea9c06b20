//go:build linux

package broker

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/promisecalls"
)

// Promises are pledge's half of a policy. A filter cannot be lifted or swapped, so
// it traps whatever any process may come to lack, and the broker keeps track.
type Promises struct {
	Pledge *pledge.Pledge
	// Launcher is set if the first process is only there to execute the program.
	// Otherwise it is a worker, which has Pledge.Promises until it narrows them.
	Launcher bool
}

// firstProcess is where a layer's first process, and its forks, stand.
type firstProcess struct {
	pid int
	// image is our own executable, which a worker and its forks share until they execute another.
	image    os.FileInfo
	promises atomic.Uint64
	// launched is set once a launcher has become the program.
	launched atomic.Bool
}

// begin tells a layer of its first process, and of the process that is above them all.
func (l *Layer) begin(reaper, first int) (err error) {
	l.testsOwnSockets = policy.Tests(l.Policy, policy.Connect, policy.Own{})
	for _, action := range [...]policy.Action{policy.Connect, policy.Bind, policy.Listen} {
		l.testsThisMachine[action] = l.Policy.TestsThisMachine(action)
	}
	l.reaper, l.first.pid = reaper, first
	if l.Promises != nil {
		l.first.promises.Store(uint64(l.Promises.Pledge.Promises))
		l.first.image, err = os.Stat(ownExecutable)
	}
	return err
}

// promisesHeld also reports whether the caller is a program that was executed.
func (c *call) promisesHeld(layer *layerBinding) (held pledge.Promises, executed bool, err error) {
	afterExec := layer.Promises.Pledge.ExecPromises
	if layer.Promises.Launcher {
		if launching, err := c.isLauncher(layer); launching || err != nil {
			return pledge.Unpledged, false, err
		}
		return afterExec, true, nil
	}
	// A worker stays dumpable, so a process that we cannot see is not one.
	if image, err := os.Stat(procfs.Dir(c.tid) + "/exe"); err == nil && os.SameFile(image, layer.first.image) {
		return pledge.Promises(layer.first.promises.Load()), false, nil
	} else if err != nil && c.callerPID() == layer.first.pid {
		return 0, false, err
	}
	return afterExec, true, nil
}

// isLauncher reports whether the caller is the first process, before it has become
// the program. Its executable would not tell, as the program may be our own.
func (c *call) isLauncher(layer *layerBinding) (bool, error) {
	first := &layer.first
	if !first.launched.Load() && c.tid == first.pid {
		if stat, err := procfs.ReadStat(c.tid); err != nil || stat.Forked {
			return err == nil, err
		}
	}
	first.launched.Store(true)
	return false, nil
}

// keepPromises checks a call against a layer's promises, which the kernel does before
// unveil. It returns nil if the call is to go on.
func (c *call) keepPromises(layer *layerBinding) error {
	held, executed, err := c.promisesHeld(layer)
	if err != nil {
		return err
	}
	layer.promised = held
	args := &c.notice.Args
	if !executed && c.isPrctl(calls.Pledge) {
		return layer.narrow(pledge.Promises(args[1]))
	}
	// Without execpromises, OpenBSD lifts unveil too.
	layer.exempt = executed && held == pledge.Unpledged && !layer.Promises.Launcher

	missing, allowed := promisecalls.Check(held, promisecalls.Call{Number: c.notice.Number, Args: args, Thread: c.tid, PID: c.callerPID, Pathless: c.pathless})
	if executed {
		if err := c.supply(layer, allowed); !errors.Is(err, errNotSupplied) {
			return err
		}
	}
	if allowed {
		return nil
	}
	if c.Call != nil && (executed || c.Kind == calls.Chown) {
		if errno := promisecalls.Optional(held, c.Call, args); errno != 0 {
			return errno
		}
	}
	if errno := c.unasked(held); executed && errno != 0 {
		return errno
	}
	if executed && c.setsTheIDThatItHas() {
		return errSucceeded
	}
	return c.violate(layer, missing)
}

// pathless reports whether the call's path is empty, and holds it to that.
func (c *call) pathless() bool {
	if !c.emptyPath && c.supplied == nil {
		path, err := c.text(c.notice.Args[c.From.Path.Index()])
		c.emptyPath = err == nil && path == ""
	}
	return c.emptyPath
}

// narrow serves pledge(2) for a worker.
func (l *layerBinding) narrow(next pledge.Promises) error {
	next, err := l.promised.Narrow(next)
	if err != nil {
		return unix.EPERM
	}
	l.first.promises.Store(uint64(next))
	return errSucceeded
}

// keepDomain checks a socket's promise when it is given an address. A socket pair
// needs none to be made.
func (c *call) keepDomain(s *socket) error {
	switch {
	case s.isInternet():
		return c.requirePromise(pledge.Inet)
	case s.domain == unix.AF_UNIX:
		return c.requirePromise(pledge.Unix)
	default:
		return c.requirePromise(pledge.Route)
	}
}

// requirePromise is for what the call's registers do not show.
func (c *call) requirePromise(needed pledge.Promises) error {
	return c.inEachLayer(func(layer *layerBinding) error {
		if layer.Observe != nil && needed == pledge.Sendfd {
			layer.notePromise(needed)
		}
		if layer.promised.Has(needed) {
			return nil
		}
		return c.violate(layer, needed)
	})
}

// violate ends the caller with SIGABRT, or under "error" fails its call. Nothing
// can catch OpenBSD's, so a process that might is sent SIGKILL.
func (c *call) violate(layer *layerBinding, missing pledge.Promises) error {
	rule := layer.Promises.Pledge.Violation(layer.promised, missing)
	event := Event{Operation: rule.Operation, Rule: rule, Message: fmt.Sprintf("pledge %q, syscall %d", missing, c.notice.Number)}
	if c.Call != nil && c.NamesFile() {
		event.Subject.Path, _ = c.text(c.notice.Args[c.From.Path.Index()])
	}
	event.Fatal = !layer.promised.Has(pledge.Error)
	c.log(layer.Layer, event)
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
