//go:build linux

package broker

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

// A program may put itself under Landlock rules of its own. Landlock checks whoever
// makes a call, so what the broker does for that program would escape them. It
// therefore keeps each ruleset, and acts on a thread that has applied them too.

// restrict serves landlock_restrict_self(2). It counts for the whole process.
func (c *call) restrict() error {
	onlySetsFlags := c.integer(1) == -1
	if onlySetsFlags || c.notice.Args[2] == calls.Control {
		return errContinue
	}
	ruleset, err := c.descriptor(c.integer(1))
	if err != nil {
		return err
	}
	c.domains.entering.Lock()
	defer c.domains.entering.Unlock()
	outer, err := c.domains.of(c.tid)
	if err != nil {
		return err
	}
	// Libraries bind each thread in turn, which must not use up Landlock's 16 layers.
	if outer.endsWith(ruleset) {
		return errContinue
	}
	kept, err := unix.FcntlInt(uintptr(ruleset), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	inner := outer.withRuleset(os.NewFile(uintptr(kept), "ruleset"))
	// What cannot be applied must not mark the process.
	if err := c.within(inner.rulesets, func(*thread) error { return c.confirm() }); err != nil {
		return err
	}
	if err := c.domains.enter(c.tid, inner); err != nil {
		return c.decline(Event{Operation: "broker"}, unix.EPERM, "the broker cannot follow this process into its own Landlock sandbox: "+err.Error())
	}
	return errContinue
}

// addRule serves landlock_add_rule(2), unless the ruleset has been applied. The kernel
// copied its rules then, but we apply it anew each time, so ours would widen.
func (c *call) addRule() error {
	ruleset, err := c.descriptor(c.integer(1))
	if err != nil {
		return err
	}
	const pathSize, portRule = 12, 2
	var rule struct {
		access       uint64
		object, rest int32
	}
	kind := uint32(c.rest(0))
	switch kind {
	case unix.LANDLOCK_RULE_PATH_BENEATH:
		if err = c.read(c.rest(1), bytesOf(&rule)[:pathSize]); err == nil {
			var ours int
			ours, err = c.pinDescriptor(int(rule.object))
			rule.object = int32(ours)
		}
	case portRule:
		err = c.read(c.rest(1), bytesOf(&rule))
	default:
		err = unix.EINVAL
	}
	if err != nil {
		return err
	}
	c.domains.entering.Lock()
	defer c.domains.entering.Unlock()
	if c.domains.contains(func(d *domain) bool { return d.endsWith(ruleset) }) {
		return c.decline(Event{Operation: "broker"}, unix.EPERM, "a Landlock ruleset cannot grow once it has been applied; make a new one")
	}
	if err := c.confirm(); err != nil {
		return err
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), uintptr(kind), uintptr(unsafe.Pointer(&rule)), uintptr(c.flags()), 0, 0)
	return orNil(errno)
}

// endsWith reports whether a ruleset is the last that was applied in the domain.
func (d *domain) endsWith(ruleset int) bool {
	return len(d.rulesets) > 0 && sameOpenFile(d.rulesets[len(d.rulesets)-1], ruleset)
}

// sameOpenFile changes a flag through one descriptor and looks for it through the
// other. All rulesets share one inode, and containers refuse kcmp.
func sameOpenFile(ours *os.File, other int) bool {
	before, _ := unix.FcntlInt(uintptr(other), unix.F_GETFL, 0)
	flags, _ := unix.FcntlInt(ours.Fd(), unix.F_GETFL, 0)
	_, _ = unix.FcntlInt(ours.Fd(), unix.F_SETFL, flags^unix.O_APPEND) // it means nothing to a ruleset
	after, _ := unix.FcntlInt(uintptr(other), unix.F_GETFL, 0)
	_, _ = unix.FcntlInt(ours.Fd(), unix.F_SETFL, flags)
	return before != after
}

// within runs work on a fresh thread that has the caller's credentials and is under the rulesets.
func (c *call) within(rulesets []*os.File, work func(*thread) error) error {
	enter := func() error {
		t, err := newThread(c.Broker)
		if err != nil {
			return err
		}
		defer t.closeHandles()
		if err := c.impersonate(t); err != nil {
			return err
		}
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		for _, ruleset := range rulesets {
			if err := landlock.RestrictThread(int(ruleset.Fd())); err != nil {
				return err
			}
		}
		return work(t)
	}
	done := make(chan error)
	go onOwnThread(func() { done <- enter() })
	return <-done
}
