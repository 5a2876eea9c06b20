package adapter

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/floor"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

func enforce(m *model, options *runnerv1.RunOptions, sandbox *plugins.Sandbox) error {
	plan, err := linux.Prepare(m.policy, linux.Options{Mode: options.GetEnforce(), AllowUnenforced: options.GetAllowUnenforced()})
	if err != nil {
		return err
	}
	sandbox.Fidelity = runnerv1.Fidelity_FIDELITY_EMULATED
	sandbox.Enforcement = &runnerv1.Enforcement{Mode: plan.Mode, Stricter: wireGaps(plan.Stricter), Unenforced: wireGaps(plan.Unenforced)}
	sandbox.DenialErrnos = []syscall.Errno{syscall.EPERM, syscall.EACCES, syscall.EXDEV}
	sandbox.Payload = plan.Filter
	if plan.Ruleset != nil {
		sandbox.Files = []*os.File{plan.Ruleset}
	}
	sandbox.Attach = func(pid int, _ []byte) (bool, error) { return hasOwnFilter(pid) }
	sandbox.Close = plan.Close
	m.stricter = func(actions []policy.Action) string {
		for _, action := range actions {
			for _, gap := range plan.Stricter {
				if slices.Contains(gap.Actions, action) {
					return gap.Reason
				}
			}
		}
		return ""
	}
	return nil
}

// hasOwnFilter asks the kernel whether the worker has a filter that the runner has not.
func hasOwnFilter(pid int) (bool, error) {
	inherited, err := procfs.Filters(os.Getpid())
	if err != nil {
		return false, err
	}
	own, err := procfs.Filters(pid)
	return own > inherited, err
}

func wireGaps(gaps []floor.Gap) []*runnerv1.Gap {
	var wire []*runnerv1.Gap
	for _, gap := range gaps {
		wire = append(wire, &runnerv1.Gap{Operation: string(gap.Operation), Reason: text(gap.Reason)})
	}
	return wire
}

func apply(worker *plugins.Worker) error {
	ruleset := -1
	if len(worker.Files) > 0 {
		ruleset = worker.Files[0]
	}
	return linux.Apply(ruleset, worker.Payload)
}

func diagnose() []*runnerv1.Facility {
	abi, err := landlock.Version()
	if err != nil {
		return []*runnerv1.Facility{{Name: "landlock", Advice: err.Error()}}
	}
	return []*runnerv1.Facility{{Name: "landlock", Available: true, Detail: fmt.Sprintf("ABI %d", abi)}}
}
