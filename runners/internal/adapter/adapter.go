// Package adapter joins the policy model and each system's back end to the
// plugin SDK, as the built-in runners.
package adapter

import (
	"context"
	"slices"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/version"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
	"github.com/sandwitness/sandwitness/runners/internal/ports"
)

// Standard returns the back end of the standard runner.
func Standard() plugins.Backend { return withPorts("standard", nil, nil) }

// Debuggable returns the back end of the debuggable runner.
func Debuggable(entitlements []*runnerv1.Entitlement, loader ports.Loader) plugins.Backend {
	return withPorts("debuggable", entitlements, loader)
}

// withPorts returns a back end for every format but pledge, which has a runner of its own.
func withPorts(name string, entitlements []*runnerv1.Entitlement, loader ports.Loader) plugins.Backend {
	return backend{
		Name: name, Version: version.Version, Formats: slices.DeleteFunc(load.Names(), func(f string) bool { return f == format.Pledge }),
		Diagnose:     func() []*runnerv1.Facility { return diagnose(format.SBPL) },
		Entitlements: entitlements, Ports: ports.All(loader), Harden: ports.Harden, Probes: systemProbes(), Launchers: true, Hosts: true,
		Extensions: systemExtensions(),
	}
}

// Pledge returns the back end of the pledge runner.
func Pledge() plugins.Backend {
	return backend{
		Name: "pledge", Version: version.Version, Formats: []string{format.Pledge},
		Diagnose: func() []*runnerv1.Facility { return diagnose(format.Pledge) }, Probes: []plugins.Probe{narrowingProbe()}, Launchers: true,
	}
}

// The built-in back ends differ only in what they say of themselves.
type backend plugins.Description

func (b backend) Describe() plugins.Description { return plugins.Description(b) }

func (b backend) Prepare(_ context.Context, job *plugins.Job) (*plugins.Sandbox, error) {
	request := job.Request
	if err := checkHosts(job); err != nil {
		return nil, err
	}
	if request.GetPolicy().GetFormat() == format.None {
		return withoutModel(request.GetSteps())
	}
	p, err := compile(job)
	predictOnly := request.GetOptions().GetPredictOnly()
	// A back end may still take what the model cannot compile.
	if p == nil || err != nil && predictOnly {
		return nil, err
	}
	m := newModel(p, job.WorkDir)
	m.issues = anyExtension(request.GetSteps(), issuing)
	if err := m.checkPaths(request.GetSteps()); err != nil {
		return nil, err
	}
	if err := m.checkQueries(request.GetSteps()); err != nil {
		return nil, err
	}
	if err := m.checkClaims(request.GetSteps()); err != nil {
		return nil, err
	}
	sandbox := &plugins.Sandbox{Fidelity: runnerv1.Fidelity_FIDELITY_MODELLED, Warnings: m.warnings(), Rules: m.rules(), Predict: m.predict}
	sandbox.Hold = m.holder()
	sandbox.Prove, sandbox.Warnings = m.prover(predictOnly), append(sandbox.Warnings, m.claimWarnings(request.GetSteps())...)
	if p.Pledge != nil {
		sandbox.DenialErrnos = []syscall.Errno{syscall.ENOENT, syscall.EACCES, syscall.ENOSYS, syscall.EPERM}
		sandbox.Warnings = append(sandbox.Warnings, unpledgedCommands(request)...)
		sandbox.DenySignals = []syscall.Signal{syscall.SIGABRT}
	} else {
		sandbox.Env = ports.LoaderEnvironment(request)
		sandbox.DenialErrnos, sandbox.DenySignals = refusalsOf(m.policy)
	}
	if predictOnly {
		return sandbox, nil
	}
	if len(request.GetPolicy().GetLauncher()) > 0 {
		return forLauncher(sandbox, p, request.GetSteps())
	}
	plan, err := launch.Prepare(p, launch.Options{
		Mode: request.GetOptions().GetEnforce(), AllowUnenforced: request.GetOptions().GetAllowUnenforced(), Narrowings: narrowings(request),
		FixedHosts: job.Hosts, AwaitsExtensions: anyExtension(request.GetSteps(), consuming),
	})
	if err != nil {
		return nil, err
	}
	sandbox.Files, sandbox.Warnings = plan.Files, append(sandbox.Warnings, plan.Warnings...)
	// JSON would alter a path that is not UTF-8.
	if sandbox.Payload, err = msgpack.Marshal(plan.Description); err != nil {
		return nil, err
	}
	return sandbox, observe(plan, m, request.GetOptions(), sandbox)
}

func (backend) Apply(worker *plugins.Worker) error {
	var description launch.Description
	err := msgpack.Unmarshal(worker.Payload, &description)
	if err == nil {
		worker.Sandboxed, err = description.Apply(worker.Files)
	}
	return err
}
