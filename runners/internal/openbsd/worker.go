package openbsd

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// ForWorker plans for a worker that will later narrow to each of narrowings.
func ForWorker(p *pledge.Pledge, narrowings []pledge.Promises) *Plan {
	plan := &Plan{Unveil: p.Unveiled, Promises: p.Promises | pledge.Stdio, ExecPromises: p.ExecPromises}
	lacksStdio := func(promises pledge.Promises) bool { return !promises.Has(pledge.Stdio) }
	if lacksStdio(p.Promises) || slices.ContainsFunc(narrowings, lacksStdio) {
		plan.Warnings = []string{`the worker keeps "stdio", which it needs to report: a step that needs only that is allowed, whatever the model says`}
	}
	if p.Promises.Has(pledge.Exec) && p.ExecPromises != pledge.Unpledged && !plan.startsDynamicPrograms() {
		plan.Warnings = append(plan.Warnings, `a dynamic program will die as it starts, whatever the model says: `+
			`it needs "stdio rpath" in execpromises, and any unveil must give "r" to `+loader+` and /usr/lib`)
	}
	return plan
}

func (p *Plan) startsDynamicPrograms() bool {
	readable := func(path string) bool { return len(p.Unveil) == 0 || strings.Contains(p.nearest(path).Letters, "r") }
	return p.ExecPromises.Has(pledge.Stdio|pledge.Rpath) && readable(loader) && readable("/usr/lib")
}

// Narrow drops a worker's promises, but for the one that it needs to report.
func Narrow(k Kernel, promises pledge.Promises) error {
	return k.Promise((promises | pledge.Stdio).String())
}
