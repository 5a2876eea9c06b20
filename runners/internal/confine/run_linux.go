package confine

import (
	"runtime"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/startup"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
)

// Main stays on the first thread: a policy binds the thread that applies it, and
// a child dies with the thread that forked it.
func init() { runtime.LockOSThread() }

func run(r *request) (int, error) {
	if r.enforce != linux.Kernel {
		return front(r)
	}
	startup.DismissTwin()
	return r.become(func(p *format.Policy) (func(pledge.Promises), error) {
		if p.Profile != nil && p.Profile.Trace != "" {
			r.say("warning: kernel mode writes no trace")
		}
		return nil, nil
	})
}

// describe says where enforcement differs from the policy.
func (r *request) describe(plan *launch.Plan) {
	rules := plan.Linux.Rules
	for _, gap := range rules.Looser {
		r.say("not enforced: %s: %s", gap.Operation, gap.Reason)
	}
	if !r.verbose {
		return
	}
	for _, gap := range rules.Stricter {
		r.say("stricter: %s: %s", gap.Operation, gap.Reason)
	}
	for _, operation := range rules.NotApplicable() {
		r.say("not applicable on Linux: %s", operation)
	}
}
