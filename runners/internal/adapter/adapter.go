// Package adapter joins the policy model and each system's back end to the
// plugin SDK, as the built-in runners.
package adapter

import (
	"context"

	"github.com/sandwitness/sandwitness/internal/version"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/ports"
)

// Standard returns the back end of the standard runner.
func Standard() plugins.Backend { return &backend{name: "standard", format: "sbpl"} }

// Debuggable returns the back end of the debuggable runner.
func Debuggable(entitlements []*runnerv1.Entitlement, load ports.Loader) plugins.Backend {
	return &backend{name: "debuggable", format: "sbpl", entitlements: entitlements, load: load}
}

type backend struct {
	name, format string
	entitlements []*runnerv1.Entitlement
	load         ports.Loader
}

func (b *backend) Describe() plugins.Description {
	return plugins.Description{
		Name: b.name, Version: version.Version, Formats: []string{b.format}, Diagnose: diagnose,
		Entitlements: b.entitlements, Ports: ports.All(b.load), Harden: ports.Harden, Probes: systemProbes(),
	}
}

func (b *backend) Prepare(_ context.Context, job *plugins.Job) (*plugins.Sandbox, error) {
	model, err := compile(job)
	if err != nil {
		return nil, err
	}
	sandbox := &plugins.Sandbox{
		Fidelity: runnerv1.Fidelity_FIDELITY_MODELLED,
		Warnings: model.warnings,
		Rules:    model.rules(),
		Predict:  model.predict,
		Env:      ports.LoaderEnvironment(job.Request),
	}
	if job.Request.GetOptions().GetPredictOnly() {
		return sandbox, nil
	}
	return sandbox, enforce(model, job.Request.GetOptions(), sandbox)
}

func (b *backend) Apply(worker *plugins.Worker) error { return apply(worker) }
