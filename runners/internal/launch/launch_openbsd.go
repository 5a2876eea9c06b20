package launch

import (
	"os"
	"slices"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/openbsd"
)

// A Description is the calls of unveil and pledge to make.
type Description struct{ Calls *openbsd.Plan }

// A Plan is a description, with what the preparing process keeps.
type Plan struct {
	Description
	Files    []*os.File
	Warnings []string
}

// Prepare takes only a pledge.
func Prepare(p *format.Policy, options Options) (*Plan, error) {
	if err := p.Fault(); err != nil {
		return nil, err
	}
	if p.Model != nil && p.Model.NamesHosts() {
		return nil, badRequest("OpenBSD cannot enforce a host list, as pledge allows every host or none")
	}
	if p.Pledge == nil {
		return nil, badRequest("OpenBSD cannot enforce a policy in the format %s; give a pledge", p.Format.Name)
	}
	if err := options.refuseLinuxOptions("OpenBSD"); err != nil {
		return nil, err
	}
	calls := openbsd.ForWorker(p.Pledge, options.Narrowings)
	if options.Program != "" {
		var err error
		if calls, err = openbsd.ForProgram(p.Pledge.ForProgram(), slices.ContainsFunc(p.Pledge.Programs, openbsd.Dynamic), host.Lookup); err != nil {
			return nil, badRequest("%v", err)
		}
	}
	return &Plan{Description: Description{calls}, Warnings: calls.Warnings}, nil
}

// Apply confines the calling process, and asks the kernel whether it is.
func (d *Description) Apply([]int) (confined *bool, err error) {
	if err := d.Calls.Apply(openbsd.System{}); err != nil {
		return nil, err
	}
	return d.Calls.Observe(openbsd.System{})
}

// Narrow is pledge(2) for a worker.
func Narrow(promises pledge.Promises) error { return openbsd.Narrow(openbsd.System{}, promises) }
