//go:build linux

package broker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// Only the process that runs the broker can issue, consume or release an extension for the
// sandbox. No system call leads here, so a confined process has nowhere to present a token.

// heldExtensions are the sandbox extensions that a layer's processes hold.
type heldExtensions struct {
	mutex      sync.Mutex
	byHandle   map[int64]policy.Extension
	lastHandle int64
	// policy is the layer's with the extensions in it. It is nil until one is consumed.
	policy atomic.Pointer[policy.Policy]
}

// currentPolicy returns the policy with the extensions that are held at this moment.
func (l *Layer) currentPolicy() *policy.Policy {
	if extended := l.held.policy.Load(); extended != nil {
		return extended
	}
	return l.Policy
}

// JudgeIssue returns the error with which the policy refuses to issue an extension for a file
// of this type, or nil. It logs what the deciding rule asks to have logged.
func (b *Broker) JudgeIssue(extension policy.Extension, vnode policy.Vnode) error {
	layer, subject := b.config.Layer, extension.Subject(vnode)
	decision := layer.currentPolicy().Decide(policy.IssueExtension, &subject)
	if signal := decision.Rule.Modifiers.Signal; signal != "" && decision.Verdict != policy.Unknown {
		return fmt.Errorf("the rule at %s sends %s, and on Linux no call of the worker's is there to interrupt: %w", decision.Rule.Pos, signal, errors.ErrUnsupported)
	}
	event := eventOf(policy.Lookup, subject, decision)
	event.PID, event.Program = b.config.First, procfs.Name(b.config.First)
	if layer.wants(event) {
		layer.Log(event)
	}
	switch decision.Verdict {
	case policy.Allow:
		return nil
	case policy.Deny:
		return host.Errno(decision.Rule.Modifiers.Errno)
	default:
		return unix.EPERM
	}
}

// Consume gives the sandbox an extension, and returns the handle that releases it. Handles
// count from 1, as they do on macOS. A sandbox nested in this one gains nothing under its own policy.
func (b *Broker) Consume(extension policy.Extension) (handle int64, err error) {
	layer := b.config.Layer
	if !layer.AwaitsExtensions {
		return 0, errors.New("the kernel's rules were not planned for a sandbox that consumes extensions")
	}
	held := &layer.held
	held.mutex.Lock()
	defer held.mutex.Unlock()
	if held.byHandle == nil {
		held.byHandle = map[int64]policy.Extension{}
	}
	held.lastHandle++
	held.byHandle[held.lastHandle] = extension
	held.applyTo(layer.Policy)
	return held.lastHandle, nil
}

// Release takes an extension away from later calls. What is open stays open.
func (b *Broker) Release(handle int64) error {
	held := &b.config.Layer.held
	held.mutex.Lock()
	defer held.mutex.Unlock()
	if _, isHeld := held.byHandle[handle]; !isHeld {
		return unix.EINVAL
	}
	delete(held.byHandle, handle)
	held.applyTo(b.config.Layer.Policy)
	return nil
}

func (h *heldExtensions) applyTo(written *policy.Policy) {
	h.policy.Store(written.Holding(slices.Collect(maps.Values(h.byHandle))))
}
