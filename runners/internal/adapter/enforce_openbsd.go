package adapter

import (
	"errors"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

// observe has nothing to add: OpenBSD has no log.
func observe(_ *launch.Plan, _ *model, _ *runnerv1.RunOptions, sandbox *plugins.Sandbox) error {
	sandbox.Fidelity = runnerv1.Fidelity_FIDELITY_NATIVE
	return nil
}

func diagnose(formatName string) []*runnerv1.Facility {
	var lack error
	if formatName != format.Pledge {
		lack = errors.New("this runner cannot enforce SBPL on openbsd; --predict answers from the model")
	}
	const detail = `pledge and unveil, which every OpenBSD has; this back end has only been compiled, so run "sandwitness doctor --conformance"`
	return []*runnerv1.Facility{facility("enforcement", detail, lack)}
}
