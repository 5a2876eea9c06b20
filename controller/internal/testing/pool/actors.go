package pool

import (
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// checkRunner refuses a runner that cannot give each actor, or the one worker, what the request asks for.
func checkRunner(request *runnerv1.RunRequest, runner launch.Identity) error {
	if len(request.Phases) > 0 && !runner.Self.GetPhases() {
		return envelope.BadRequest.Errorf("runner %q knows neither phases nor actors\nhint: use a runner of this version, or write the steps as one probe_plan", runner.Name)
	}
	for _, view := range request.ByActor() {
		actor := view.SoleActor()
		_, err := launch.Entitlements(runner.Name, view.Entitlements, actor.GetRequiredEntitlements(), nil)
		if err != nil && actor.GetUnentitled() {
			err = envelope.MissingEntitlements.Errorf("it requires entitlements, but its equipment is unentitled")
		}
		if err == nil && !view.Unapplied() {
			err = checkLauncher(view, runner)
		}
		if err != nil {
			return aboutActor(view, err)
		}
	}
	return nil
}

// aboutActor names the actor that an error is about, if there is one.
func aboutActor(view *runnerv1.RunRequest, err error) error {
	if actor := view.SoleActor(); actor != nil {
		return fmt.Errorf("actor %q: %w", actor.GetId(), err)
	}
	return err
}
