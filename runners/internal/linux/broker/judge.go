//go:build linux

package broker

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// judge asks each layer about each action in turn, and returns the error of the first refusal.
func (c *call) judge(subject policy.Subject, actions ...policy.Action) error {
	return c.inEachLayer(func(layer *layerBinding) error { return c.judgeIn(layer, subject, actions...) })
}

// inEachLayer starts with the outermost, and stops at the first error.
func (c *call) inEachLayer(judge func(*layerBinding) error) error {
	for i := range c.layers {
		if err := judge(&c.layers[i]); err != nil {
			return err
		}
	}
	return nil
}

// judgeIn asks one layer, and carries out the modifiers of the rules that decide.
func (c *call) judgeIn(layer *layerBinding, subject policy.Subject, actions ...policy.Action) error {
	for _, action := range actions {
		if !layer.Watched[action] || layer.exempt {
			continue
		}
		decision := layer.Policy.Judge(action, &subject)
		modifiers := &decision.Rule.Modifiers
		event := eventOf(action, subject, decision)
		event.Creates = action == policy.Lookup && c.creates()
		if decision.Verdict == policy.Unknown {
			c.log(layer.Layer, event)
			return unix.EPERM
		}
		// Hiding what is not there changes nothing.
		if action == policy.Lookup && subject.Vnode == 0 && modifiers.Errno == "ENOENT" && !c.creates() {
			return unix.ENOENT
		}
		if layer.wants(event) {
			c.log(layer.Layer, layer.withOverheardName(event))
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

func eventOf(action policy.Action, subject policy.Subject, decision policy.Decision) Event {
	modifiers := &decision.Rule.Modifiers
	event := Event{
		Action: action, Subject: subject, Operation: decision.Operation, Rule: decision.Rule,
		Allowed: decision.Verdict == policy.Allow, Message: modifiers.Message,
	}
	if decision.Verdict == policy.Unknown {
		event.Stricter, event.Message = true, "what the model cannot decide is refused: "+decision.Why
	} else {
		event.Quiet = event.Allowed && !modifiers.Report || !event.Allowed && modifiers.NoLog
	}
	return event
}

// wants reports whether the layer's Log is to hear of an event.
func (l *Layer) wants(event Event) bool {
	return !event.Quiet || l.Observe != nil || !event.Allowed && l.LogsQuietDenials
}

func (c *call) creates() bool {
	return c.Kind == calls.Open && c.flags()&unix.O_CREAT != 0 || c.Kind == calls.Mkdir || c.Kind == calls.Mknod || c.Kind == calls.Symlink
}

// allows is a question with no consequences.
func (c *call) allows(subject policy.Subject, action policy.Action) bool {
	return !slices.ContainsFunc(c.layers, func(layer layerBinding) bool { return !layer.allows(subject, action) })
}

func (l *layerBinding) allows(subject policy.Subject, action policy.Action) bool {
	return !l.Watched[action] || l.exempt || l.Policy.Judge(action, &subject).Verdict == policy.Allow
}

// decline refuses, with a reason, something that no policy denies. Every layer is
// told, as whoever started any of them may wonder why the program failed.
func (c *call) decline(event Event, errno unix.Errno, reason string) error {
	event.Stricter, event.Message = true, reason
	for _, layer := range c.layers {
		c.log(layer.Layer, event)
	}
	return errno
}

func (c *call) log(layer *Layer, event Event) {
	event.PID = c.callerPID()
	event.Program = procfs.Name(event.PID)
	if c.confirm() == nil {
		layer.Log(event)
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
	return cmp.Or(c.judge(policy.Subject{}, calls.Bare[c.Kind]), errContinue)
}
