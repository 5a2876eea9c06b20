//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// judge asks the policy about each action in turn, carries out the modifiers of
// the rules that decide, and returns the error of the first refusal.
func (c *call) judge(subject policy.Subject, actions ...policy.Action) error {
	for _, action := range actions {
		if !c.Watched[action] || c.unbound {
			continue
		}
		decision := c.Policy.Judge(action, &subject)
		modifiers := &decision.Rule.Modifiers
		event := Event{
			Action: action, Subject: subject, Operation: decision.Operation, Rule: decision.Rule,
			Allowed: decision.Verdict == policy.Allow, Message: modifiers.Message,
		}
		if decision.Verdict == policy.Unknown {
			return c.decline(event, unix.EPERM, "what the model cannot decide is refused: "+decision.Why)
		}
		// Hiding what is not there changes nothing.
		if action == policy.Lookup && subject.Vnode == 0 && modifiers.Errno == "ENOENT" && !c.creates() {
			return unix.ENOENT
		}
		event.Quiet = event.Allowed && !modifiers.Report || !event.Allowed && modifiers.NoLog
		if !event.Quiet || c.Observer != nil {
			c.log(event)
		}
		if modifiers.Signal != "" {
			c.raise(unix.SignalNum(modifiers.Signal))
		}
		if !event.Allowed {
			return host.Errno(modifiers.Errno)
		}
	}
	return nil
}

func (c *call) creates() bool {
	return c.Kind == calls.Open && c.flags()&unix.O_CREAT != 0 || c.Kind == calls.Mkdir || c.Kind == calls.Mknod || c.Kind == calls.Symlink
}

// allows is a question with no consequences.
func (c *call) allows(subject policy.Subject, action policy.Action) bool {
	return !c.Watched[action] || c.unbound || c.Policy.Judge(action, &subject).Verdict == policy.Allow
}

// decline refuses, with a reason, something that the policy does not deny.
func (c *call) decline(event Event, errno unix.Errno, reason string) error {
	event.Stricter, event.Message = true, reason
	c.log(event)
	return errno
}

func (c *call) log(event Event) {
	event.PID = c.callerPID()
	event.Program = procfs.Name(event.PID)
	if c.confirm() == nil {
		c.Log(event)
	}
}

// raise sends a signal that the caller takes before its call returns.
func (c *call) raise(signal unix.Signal) {
	if pid := c.callerPID(); c.confirm() == nil {
		_ = unix.Tgkill(pid, c.tid, signal) // it fails only if the caller has just died
	}
}

// bare serves a call that has no subject.
func (c *call) bare() error {
	if err := c.judge(policy.Subject{}, calls.Bare[c.Kind]); err != nil {
		return err
	}
	return errContinue
}
