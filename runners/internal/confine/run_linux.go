package confine

import (
	"cmp"
	"errors"
	"runtime"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/startup"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
)

// Main stays on the first thread: a policy binds the thread that applies it, and
// a child dies with the thread that forked it.
func init() { runtime.LockOSThread() }

func run(r *request) (int, error) {
	if r.enforce != linux.Kernel {
		return front(r)
	}
	plan, program, err := r.plan(nil, new(linux.Source))
	if err != nil {
		return 0, err
	}
	environment := r.environment()
	if _, err := linux.Apply(plan.RulesetFD(), plan.Filter, false); err != nil {
		return 0, err
	}
	runtime.KeepAlive(plan)
	err = startup.Exec(program, r.command, environment)
	if errors.Is(err, syscall.ENOEXEC) {
		err = startup.Exec(linux.Shell, linux.ShellArgs(program, r.command), environment)
	}
	return 0, r.cannotStart(err)
}

// An observer is given the profile, and returns [linux.Options.Observe].
type observer func(*sbpl.Profile) (func(pledge.Promises), error)

// plan also fills in source, with all that the policy was compiled from.
func (r *request) plan(observe observer, source *linux.Source) (*linux.Plan, string, error) {
	program, absent := r.program()
	plan, err := r.prepare(linux.Options{Mode: r.enforce, AllowUnenforced: r.allowUnenforced, Program: cmp.Or(program, r.command[0])}, observe, source)
	if err = cmp.Or(err, absent); err != nil {
		return nil, "", err
	}
	for _, gap := range plan.Rules.Looser {
		r.say("not enforced: %s: %s", gap.Operation, gap.Reason)
	}
	if r.verbose {
		for _, gap := range plan.Rules.Stricter {
			r.say("stricter: %s: %s", gap.Operation, gap.Reason)
		}
		for _, operation := range plan.Rules.NotApplicable() {
			r.say("not applicable on Linux: %s", operation)
		}
	}
	return plan, program, nil
}

func (r *request) prepare(options linux.Options, observe observer, source *linux.Source) (*linux.Plan, error) {
	if r.pledges() {
		p, err := r.compilePledge(options.Program)
		if err != nil {
			return nil, err
		}
		source.Pledge = p
		return linux.PreparePledge(p, pledge.Unpledged, options)
	}
	profile, err := r.compile(source)
	if err != nil {
		return nil, err
	}
	switch {
	case profile.Trace == "" && r.record == "":
	case observe == nil:
		r.say("warning: kernel mode writes no trace")
	default:
		if options.Observe, err = observe(profile); err != nil {
			return nil, err
		}
	}
	return linux.Prepare(profile.Policy, options)
}
