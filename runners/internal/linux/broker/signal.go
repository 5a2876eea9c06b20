//go:build linux

package broker

import (
	"errors"
	"os"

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
	if c.Kind != calls.ThreadKill || recipient.Process&policy.Self == 0 {
		if err := c.judge(recipient, policy.Signal); err != nil {
			return err
		}
	}
	return errContinue
}

// setLimit lets through a prlimit that names the caller by its pid, which a filter
// cannot tell from another's.
func (c *call) setLimit() error {
	if c.integer(1) != c.callerPID() || c.integer(2) == calls.DomainLimit {
		return unix.EPERM
	}
	return errContinue
}

// recipient says how a process or thread stands to the caller.
func (c *call) recipient(id int) (policy.Subject, error) {
	status, statusErr := procfs.ReadStatus(id)
	theirs, theirErr := procfs.ReadStat(id)
	ours, ourErr := procfs.ReadStat(c.tid)
	if err := errors.Join(statusErr, theirErr, ourErr); errors.Is(err, unix.ENOENT) {
		return policy.Subject{}, unix.ESRCH
	} else if err != nil {
		return policy.Subject{}, err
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
	return policy.Subject{Process: relation}, nil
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
	// Whoever started the broker shares the program's group only to stand in for it.
	bystanders := false
	for _, pid := range members {
		recipient, err := c.recipient(pid)
		switch {
		case errors.Is(err, unix.ESRCH):
		case err != nil:
			return err
		case c.allows(recipient, policy.Signal):
			allowed = append(allowed, pid)
		case pid == c.pid || pid == os.Getppid():
			bystanders = true
		case refusal == nil:
			refusal = c.judge(recipient, policy.Signal)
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
	const toThread, toProcess = 1, 2 // a group's members could change after they were judged
	if c.flags()&^(toThread|toProcess) != 0 {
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
	if err := c.judge(recipient, policy.Signal); err != nil {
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
