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
		var result error = unix.EPERM
		for _, pid := range allowed {
			if unix.Kill(pid, unix.Signal(int32(c.rest(0)))) == nil {
				result = nil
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
	if c.flags() != 0 {
		return unix.EINVAL
	}
	recipient, err := c.recipient(procfs.PidOf(pidfd))
	if err != nil {
		return err
	}
	if err := c.judge(recipient, policy.Signal); err != nil {
		return err
	}
	return c.act(func() error { return unix.PidfdSendSignal(pidfd, unix.Signal(int32(c.rest(0))), nil, 0) })
}
