package pool

import (
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// checkHosts refuses a runner whose steps would ask a real resolver for the fixtures' names.
func checkHosts(request *runnerv1.RunRequest, runner launch.Identity) error {
	if len(request.Fixtures.GetHosts()) > 0 && !runner.Self.GetHosts() {
		return envelope.BadRequest.Errorf("runner %q would ignore fixtures.hosts\nhint: use the standard runner of this version, with a profile or an agent's settings", runner.Name)
	}
	return nil
}
