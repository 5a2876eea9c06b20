//go:build linux

package broker

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// signal serves the calls that name a process to send a signal to. A pid is in a
// register, so those that take one can continue.
func (c *call) signal() error {
	id := c.integer(1)
	switch {
	case c.Kind == calls.PidfdKill:
		return c.signalPidfd()
	case c.Kind == calls.SetOwner:
		if id = int(int32(c.rest(1))); id == 0 {
			return errContinue
		}
	case c.Kind == calls.ThreadKill && id <= 0:
		return unix.EINVAL
	case c.Number == unix.SYS_RT_SIGQUEUEINFO && id <= 0: // it knows no groups
		return unix.ESRCH
	}
	if id <= 0 {
		return c.signalGroup(id)
	}
	recipient, err := c.recipient(id)
	if err != nil {
		return err
	}
	// Runtimes signal their own threads, which is no operation on a Mac.
	if c.Kind != calls.ThreadKill || recipient.relation&policy.Self == 0 {
		if err := c.judgeSignal(recipient); err != nil {
			return err
		}
	}
	return errContinue
}

// setLimit serves a prlimit(2) that names a process. A limit can have the kernel signal
// that process, so it takes leave to signal it.
func (c *call) setLimit() error {
	target, err := c.recipient(c.integer(1))
	switch {
	case err != nil:
		return err
	case c.integer(2) == calls.DomainLimit:
		return c.refuseCall(refusal("prlimit", errors.New("the broker keeps in RLIMIT_LOCKS the policies that bind a process")))
	case target.relation&policy.Self == 0 && !c.allowsSignal(target):
		return c.refuseCall(refusal("prlimit", errors.New("a limit could have the kernel signal a process that the policy protects")))
	}
	return errContinue
}

// A recipient is a process or thread, with how it stands to the caller.
type recipient struct {
	id       int
	relation policy.Relation
}

// subjectIn is the recipient as a layer sees it: to a nested one, the rest of the outer sandbox is outside.
func (r recipient) subjectIn(layer *layerBinding) policy.Subject {
	if r.relation&^policy.SameGroup == policy.SameSandbox && !procfs.Descends(r.id, layer.reaper) {
		return policy.Subject{Process: r.relation&policy.SameGroup | policy.Outside}
	}
	return policy.Subject{Process: r.relation}
}

func (c *call) judgeSignal(r recipient) error {
	return c.inEachLayer(func(layer *layerBinding) error { return c.judgeIn(layer, r.subjectIn(layer), policy.Signal) })
}

func (c *call) allowsSignal(r recipient) bool {
	return !slices.ContainsFunc(c.layers, func(layer layerBinding) bool { return !layer.allows(r.subjectIn(&layer), policy.Signal) })
}

// standsInForProgram reports whether a process is a layer's reaper, or the one that
// started it. That one shares the program's group only to stand in for it.
func (c *call) standsInForProgram(pid int) bool {
	return slices.ContainsFunc(c.layers, func(layer layerBinding) bool {
		reaper, _ := procfs.ReadStat(layer.reaper)
		return pid == layer.reaper || pid == reaper.Parent
	})
}

func (c *call) recipient(id int) (recipient, error) {
	status, statusErr := procfs.ReadStatus(id)
	theirs, theirErr := procfs.ReadStat(id)
	ours, ourErr := procfs.ReadStat(c.tid)
	if err := errors.Join(statusErr, theirErr, ourErr); errors.Is(err, unix.ENOENT) {
		return recipient{}, unix.ESRCH
	} else if err != nil {
		return recipient{}, err
	}
	relation := policy.Outside
	switch {
	case int(status.Number("Tgid", 10)) == c.callerPID():
		relation = policy.Self | policy.SameSandbox
	case theirs.Parent == c.callerPID():
		relation = policy.Child | policy.SameSandbox
	case procfs.Descends(id, c.pid):
		relation = policy.SameSandbox
	}
	if theirs.Group == ours.Group {
		relation |= policy.SameGroup
	}
	return recipient{id, relation}, nil
}

// signalGroup serves a signal to a process group, or with -1 to everyone. As with
// permissions, it succeeds if anyone could be signalled.
func (c *call) signalGroup(id int) error {
	members, err := c.members(id)
	if err != nil {
		return err
	}
	var allowed []int
	var refusal error
	bystanders := false
	for _, pid := range members {
		recipient, err := c.recipient(pid)
		switch {
		case errors.Is(err, unix.ESRCH):
		case err != nil:
			return err
		case c.allowsSignal(recipient):
			allowed = append(allowed, pid)
		case c.standsInForProgram(pid):
			bystanders = true
		case refusal == nil:
			refusal = c.judgeSignal(recipient)
		}
	}
	switch {
	// What 0 stands for is not in a register: another thread can change the group.
	case refusal == nil && !bystanders && id < -1:
		return errContinue
	case refusal != nil && (len(allowed) == 0 || c.Kind == calls.SetOwner):
		return refusal
	case len(allowed) == 0 || c.Kind == calls.SetOwner:
		return unix.EPERM
	}
	return c.act(func() error {
		var result error = unix.ESRCH
		for _, pid := range allowed {
			if err := unix.Kill(pid, unix.Signal(int32(c.rest(0)))); result != nil {
				result = err
			}
		}
		return result
	})
}

func (c *call) members(id int) ([]int, error) {
	everyone, err := procfs.Numbered("/proc")
	if err != nil {
		return nil, err
	}
	group := -id
	if id == 0 {
		if group, err = unix.Getpgid(c.tid); err != nil {
			return nil, err
		}
	}
	var members []int
	for _, pid := range everyone {
		theirs, err := unix.Getpgid(pid)
		if err == nil && (id == -1 && pid != 1 && pid != c.callerPID() || id != -1 && theirs == group) {
			members = append(members, pid)
		}
	}
	return members, nil
}

// signalPidfd sends the signal itself, as the descriptor could be swapped.
func (c *call) signalPidfd() error {
	pidfd, err := c.descriptor(c.integer(1))
	if err != nil {
		return err
	}
	// A group's members could change after they were judged.
	if c.flags()&^(unix.PIDFD_SIGNAL_THREAD|unix.PIDFD_SIGNAL_THREAD_GROUP) != 0 {
		return unix.EINVAL
	}
	var info *unix.Siginfo
	if c.rest(1) != 0 {
		info = new(unix.Siginfo)
		if err := c.read(c.rest(1), bytesOf(info)); err != nil {
			return err
		}
		// Only a thread that signals itself may pose as kill or the kernel, and we are another.
		const byTkill = -6
		if (info.Code >= 0 || info.Code == byTkill) && info.Signo == int32(c.rest(0)) {
			info = nil
		}
	}
	pid, err := c.processBehind(pidfd)
	if err != nil {
		return err
	}
	recipient, err := c.recipient(pid)
	if err != nil {
		return err
	}
	if err := c.judgeSignal(recipient); err != nil {
		return err
	}
	return c.act(func() error { return unix.PidfdSendSignal(pidfd, unix.Signal(int32(c.rest(0))), info, c.flags()) })
}

// processBehind takes a pidfd or, as the kernel does, a process's directory in /proc.
func (c *call) processBehind(fd int) (int, error) {
	if pid := procfs.PidOf(fd); pid != 0 {
		return pid, nil
	}
	// Signal 0 tells a process that has gone from what never was one.
	if err := unix.PidfdSendSignal(fd, 0, nil, 0); err != nil {
		return 0, err
	}
	o, err := c.examine(fd)
	if pid, rest, ok := processOf(o.physical); err == nil && ok && rest == "" {
		return pid, nil
	}
	return 0, unix.ESRCH
}
