package pool

import (
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// checkLauncher refuses a run that would try some other sandbox than the one that was written.
func checkLauncher(request *runnerv1.RunRequest, runner launch.Identity) error {
	hasLauncher, hasModel := len(request.Policy.GetLauncher()) > 0, request.Policy.GetFormat() != format.None
	switch predicting := request.Options.GetPredictOnly(); {
	case !hasModel && !hasLauncher:
		return envelope.BadRequest.Errorf("the policy has neither a launcher nor a format that Sandwitness can enforce\nhint: give it a launcher, or a file in a known format")
	case !hasModel && predicting:
		return envelope.BadRequest.Errorf("only its launcher understands this policy, so nothing can be predicted\nhint: run it without --predict")
	case hasLauncher && !predicting && !runner.Self.GetLaunchers():
		return envelope.BadRequest.Errorf("runner %q would ignore the policy's launcher\nhint: use a built-in runner of this version", runner.Name)
	}
	return nil
}

// leavesPortsUnopened reports whether a specimen has a launcher, which can open no port, and expects nothing of any.
func leavesPortsUnopened(specimen *specimens.Specimen) bool {
	return len(specimen.Policy.GetLauncher()) > 0 && !slices.ContainsFunc(specimen.Ports, func(port specimens.Port) bool { return port.Expect != nil })
}

// whatHung says where to look after a timeout.
func whatHung(specimen *specimens.Specimen) string {
	const step = "the first step that is not_run is the one that hung"
	if slices.ContainsFunc(specimen.Policies(), func(p *runnerv1.Policy) bool { return len(p.GetLauncher()) > 0 }) {
		return step + ", unless the launcher never started the worker or does not pass on its standard input and output"
	}
	return step
}
