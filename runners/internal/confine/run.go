package confine

import (
	"cmp"
	"runtime"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

// An observer is given the policy. It returns [launch.Options.Observe], or nil if the run is not recorded.
type observer func(*format.Policy) (func(pledge.Promises), error)

// prepare plans the confinement, and finds the program. A fault in the policy comes first.
func (r *request) prepare(observe observer) (*launch.Plan, string, error) {
	program, absent := r.program()
	options := launch.Options{Mode: r.enforce, AllowUnenforced: r.allowUnenforced, Program: cmp.Or(program, r.command[0], "?")}
	p, err := r.compile(options.Program)
	if err == nil && observe != nil && p.Model != nil {
		options.Observe, err = observe(p)
	}
	if err != nil {
		return nil, "", err
	}
	r.policy = p
	plan, err := launch.Prepare(p, options)
	if err = cmp.Or(err, absent); err != nil {
		return nil, "", err
	}
	for _, warning := range plan.Warnings {
		r.say("warning: %s", warning)
	}
	r.describe(plan)
	return plan, program, nil
}

// enter confines this very process, and executes the program. It returns only if that fails.
func (r *request) enter(plan *launch.Plan, program string) error {
	var files []int
	for _, file := range plan.Files {
		files = append(files, int(file.Fd()))
	}
	environment := r.environment()
	if _, err := plan.Apply(files); err != nil {
		return err
	}
	runtime.KeepAlive(plan)
	return r.cannotStart(launch.Exec(program, r.command, environment))
}
