package adapter

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// forLauncher returns the modelled sandbox if there is a model. The launcher's tool
// may take a policy that our model does not, so that is no error.
func forLauncher(modelled *plugins.Sandbox, p *format.Policy, steps []*runnerv1.Step) (*plugins.Sandbox, error) {
	if p.Model != nil {
		return modelled, nil
	}
	sandbox, err := withoutModel(steps)
	if err != nil {
		return nil, p.Fault()
	}
	sandbox.Warnings = []string{fmt.Sprintf("nothing is predicted, as the policy does not compile as %s; write \"format: none\" if only its launcher can read it: %v",
		p.Format.Name, p.Fault())}
	return sandbox, nil
}

// withoutModel refuses the questions that only a model could answer. A claim is left unproved.
func withoutModel(steps []*runnerv1.Step) (*plugins.Sandbox, error) {
	for _, step := range steps {
		if step.GetAttempt() == nil && step.GetNever() == nil {
			return nil, &plugins.Failure{Outcome: diag.BadRequest, Err: fmt.Errorf(
				"step %q asks the model, and only its launcher understands this policy\nhint: attempt something, or add a policy.file in a known format", step.GetId())}
		}
	}
	return &plugins.Sandbox{}, nil
}
