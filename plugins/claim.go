package plugins

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// runClaim has the back end settle a claim, and then attempts the counterexample if it offers a way to.
func (r *run) runClaim(ctx context.Context, step *runnerv1.Step) (result *runnerv1.StepResult, err error) {
	result = &runnerv1.StepResult{StepId: step.GetId(), Step: step}
	if r.sandbox.Prove == nil {
		return result, nil
	}
	untilStepEnds, end := context.WithCancel(ctx)
	defer end()
	proof := r.sandbox.Prove(untilStepEnds, step.GetNever())
	if probe := r.probes.find(proof.GetAttempt()); probe != nil {
		// Later steps must find ${WORK} as it was, so what the attempt makes is removed even there.
		var made string
		if probe.Creates != nil {
			if path := probe.Creates(r.call(proof.Attempt)); absent(path) {
				made = path
			}
		}
		if result, err = r.runStep(ctx, &runnerv1.Step{Id: step.GetId(), Attempt: proof.Attempt}); result == nil {
			return nil, err
		}
		if result.GetAttempt().GetOutcome() == outcomeOK {
			err = errors.Join(err, removeLeftover(made, false))
		}
	}
	if r.launcher != nil {
		step = r.withPhysicalPaths(step)
	}
	result.Step, result.Proof = step, proof
	return result, err
}

// withPhysicalPaths lets the controller compare a claim with the paths that other steps reached.
func (r *run) withPhysicalPaths(step *runnerv1.Step) *runnerv1.Step {
	step = proto.CloneOf(step)
	for _, paths := range [][]string{step.GetNever().GetOutside(), step.GetNever().GetUnder()} {
		for i, path := range paths {
			paths[i] = r.call(nil).Resolve(path)
		}
	}
	return step
}
