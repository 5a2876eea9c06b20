//go:build linux

package broker

import (
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

// domains are the Landlock sandboxes that programs have put themselves in.
// Landlock checks whoever makes a call, so what the broker does for such a
// program would escape them. It therefore acts on a thread that enters them too.
//
// The kernel does not tell which domain a process is in. Its number is kept in a
// resource limit that Linux no longer uses, which children inherit and which the
// filter lets nobody in the sandbox set.
type domains struct {
	// entering is held from reading a process's number until it has a new one.
	entering sync.Mutex
	mutex    sync.RWMutex
	// stacks holds each domain's rulesets, outermost first.
	stacks [][]int
}

const (
	maxDomains = 4096
	// firstMark is the limit that stands for domain 0. Later ones count down, as
	// a limit can only be lowered.
	firstMark = 1 << 30
)

func (d *domains) release() {
	for _, stack := range d.stacks {
		unix.Close(stack[len(stack)-1])
	}
}

// rulesets returns those that the caller has applied to itself.
func (c *call) rulesets() ([]int, error) {
	d := &c.domains
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	if len(d.stacks) == 0 {
		return nil, nil
	}
	var limit unix.Rlimit
	if err := unix.Prlimit(c.tid, calls.DomainLimit, nil, &limit); err != nil {
		return nil, c.unreachable(err)
	}
	if index := firstMark - limit.Max; index < uint64(len(d.stacks)) {
		return d.stacks[index], nil
	}
	return nil, nil
}

// restrict notes a landlock_restrict_self. It counts for the whole process.
func (c *call) restrict() error {
	if c.integer(1) == -1 { // it only sets logging flags
		return errContinue
	}
	ruleset, err := c.descriptor(c.integer(1))
	if err != nil {
		return err
	}
	d := &c.domains
	d.entering.Lock()
	defer d.entering.Unlock()
	outer, err := c.rulesets()
	if err != nil {
		return err
	}
	// Libraries bind each thread in turn, which must not use up Landlock's 16 layers.
	if len(outer) > 0 && sameFile(outer[len(outer)-1], ruleset) {
		return errContinue
	}
	// What cannot be applied must not mark the process.
	if err := c.within(append(slices.Clip(outer), ruleset), func(*thread) error { return c.confirm() }); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if len(d.stacks) == maxDomains {
		return c.decline(Event{Operation: "broker"}, unix.ENOMEM, "programs have made more Landlock sandboxes than the 4096 that the broker follows")
	}
	kept, err := unix.FcntlInt(uintptr(ruleset), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	mark := uint64(firstMark - len(d.stacks))
	if err := unix.Prlimit(c.tid, calls.DomainLimit, &unix.Rlimit{Cur: mark, Max: mark}, nil); err != nil {
		unix.Close(kept)
		return c.decline(Event{Operation: "broker"}, unix.EPERM, "the broker cannot follow this process into its own Landlock sandbox: "+err.Error())
	}
	d.stacks = append(d.stacks, append(slices.Clip(outer), kept))
	return errContinue
}

// addRule adds to a ruleset unless a domain was made from it. The kernel copied
// the rules then, but we enter the ruleset anew each time, so ours would widen.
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
			ours, err = c.descriptor(int(rule.object))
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
	d := &c.domains
	d.entering.Lock()
	defer d.entering.Unlock()
	if slices.ContainsFunc(d.stacks, func(stack []int) bool { return sameFile(stack[len(stack)-1], ruleset) }) {
		return c.decline(Event{Operation: "broker"}, unix.EPERM, "a Landlock ruleset cannot grow once it has been applied; make a new one")
	}
	if err := c.confirm(); err != nil {
		return err
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), uintptr(kind), uintptr(unsafe.Pointer(&rule)), uintptr(c.flags()), 0, 0)
	return orNil(errno)
}

// sameFile is false if the kernel cannot tell. All rulesets share one inode.
func sameFile(a, b int) bool {
	const kcmpFile = 0
	self := uintptr(unix.Gettid())
	order, _, errno := unix.RawSyscall6(unix.SYS_KCMP, self, self, kcmpFile, uintptr(a), uintptr(b), 0)
	return errno == 0 && order == 0
}

// within runs work on a fresh thread that is under the rulesets.
func (c *call) within(rulesets []int, work func(*thread) error) error {
	enter := func() error {
		t, err := newThread(c.Broker)
		if err != nil {
			return err
		}
		if err := c.impersonate(t); err != nil {
			return err
		}
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		for _, ruleset := range rulesets {
			if err := landlock.RestrictThread(ruleset); err != nil {
				return err
			}
		}
		return work(t)
	}
	done := make(chan error)
	go onOwnThread(func() { done <- enter() })
	return <-done
}
