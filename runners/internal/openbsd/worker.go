package openbsd

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// ForWorker plans for a worker that will later narrow to each of narrowings.
func ForWorker(p *pledge.Pledge, narrowings []pledge.Promises) *Plan {
	plan := &Plan{Unveil: p.Unveiled, Promises: p.Promises | pledge.Stdio, ExecPromises: p.ExecPromises}
	lacksStdio := func(promises pledge.Promises) bool { return !promises.Has(pledge.Stdio) }
	if lacksStdio(p.Promises) || slices.ContainsFunc(narrowings, lacksStdio) {
		plan.Warnings = []string{`the worker keeps "stdio", which it needs to report: a step that needs only that is allowed, whatever the model says`}
	}
	return plan
}

// Narrow drops a worker's promises, but for the one that it needs to report.
func Narrow(k Kernel, promises pledge.Promises) error {
	return k.Promise((promises | pledge.Stdio).String())
}
