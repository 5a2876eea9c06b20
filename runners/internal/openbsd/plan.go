// Package openbsd enforces a pledge policy with OpenBSD's own unveil and pledge.
// Only [System] needs that kernel: all that is decided builds on every system.
package openbsd

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// A Kernel makes the calls. Each list of promises is set alone, as an empty
// string for the other would not leave it as it was.
type Kernel interface {
	Unveil(path, letters string) error
	LockUnveil() error
	Promise(promises string) error
	ExecPromise(promises string) error
}

// A Plan is the calls that confine a process.
type Plan struct {
	Unveil                 []pledge.Unveiled
	Promises, ExecPromises pledge.Promises
	// Warnings name whatever was added to the policy's promises.
	Warnings []string
}

// Apply confines the calling process. After an error it must run nothing.
func (p *Plan) Apply(k Kernel) error {
	// Unveil comes first: once pledged, it would need a promise of its own.
	for _, u := range p.Unveil {
		if err := k.Unveil(u.Path, u.Letters); err != nil {
			return fmt.Errorf("unveil %q with %q: %w", u.Path, u.Letters, err)
		}
	}
	if len(p.Unveil) > 0 {
		if err := k.LockUnveil(); err != nil {
			return fmt.Errorf("lock unveil: %w", err)
		}
	}
	if p.ExecPromises != pledge.Unpledged {
		if err := k.ExecPromise(p.ExecPromises.String()); err != nil {
			return fmt.Errorf("pledge the execpromises %q: %w", p.ExecPromises, err)
		}
	}
	if p.Promises != pledge.Unpledged {
		if err := k.Promise(p.Promises.String()); err != nil {
			return fmt.Errorf("pledge %q: %w", p.Promises, err)
		}
	}
	return nil
}

// Observe asks the kernel, after Apply, for a promise that is not held: only a
// pledged process is refused. It is nil where that would show nothing.
func (p *Plan) Observe(k Kernel) (sandboxed *bool, err error) {
	absent := (pledge.Error - 1) &^ p.Promises
	if absent == 0 || p.Promises.Has(pledge.Error) {
		return nil, nil
	}
	lowestAbsent := absent & -absent
	wider := p.Promises | lowestAbsent
	switch err := k.Promise(wider.String()); {
	case errors.Is(err, syscall.EPERM):
		return new(true), nil
	case err != nil:
		return nil, fmt.Errorf("check the pledge: %w", err)
	}
	return nil, fmt.Errorf("the kernel let the promises widen to %q", wider)
}
