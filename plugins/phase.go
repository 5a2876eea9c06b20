package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A phase is the steps that one actor takes in a row. A flat plan is one phase with no id.
type phase struct {
	*runnerv1.Phase
	steps []*runnerv1.Step
	// endsActor is set for an actor's last phase, after which its worker exits.
	endsActor bool
}

// phasesOf divides a request's steps, and refuses one whose phases, actors and steps do not fit together.
func phasesOf(request *runnerv1.RunRequest) ([]phase, error) {
	actors, rest := request.GetActors(), request.GetSteps()
	if len(actors) > 0 && (request.GetPolicy() != nil || len(request.GetPorts()) > 0) {
		return nil, errors.New("a specimen with actors can have no policy and no instrumentation of its own")
	}
	if len(actors) == 0 && len(request.GetPhases()) == 0 {
		return []phase{{steps: rest}}, nil
	}
	var phases []phase
	ended := map[string]bool{}
	for i, written := range request.GetPhases() {
		id := written.GetActorId()
		known := slices.ContainsFunc(actors, func(a *runnerv1.Actor) bool { return a.GetId() == id })
		if fits := known && id != "" || len(actors) == 0 && id == ""; !fits {
			return nil, fmt.Errorf("phase %q names none of the specimen's actors", written.GetId())
		}
		if awaited := written.GetAfterTermination(); awaited != "" && !ended[awaited] {
			return nil, fmt.Errorf("phase %q waits for the end of %q, which is not an actor whose last phase came earlier", written.GetId(), awaited)
		}
		if written.GetId() == "" || slices.ContainsFunc(phases, func(p phase) bool { return p.GetId() == written.GetId() }) {
			return nil, fmt.Errorf("phase %d has no id of its own", i+1)
		}
		count := 0
		for count < len(rest) && rest[count].GetPhaseId() == written.GetId() {
			count++
		}
		last := known && !slices.ContainsFunc(request.Phases[i+1:], func(p *runnerv1.Phase) bool { return p.GetActorId() == id })
		if last {
			ended[id] = true
		}
		phases, rest = append(phases, phase{Phase: written, steps: rest[:count], endsActor: last}), rest[count:]
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("step %q is not in the order of the phases", rest[0].GetId())
	}
	if len(ended) != len(actors) {
		return nil, errors.New("each actor needs a phase, and an id of its own")
	}
	return phases, nil
}

func (p *plan) runPhase(ctx context.Context, phase phase) error {
	if awaited := phase.GetAfterTermination(); awaited != "" {
		if how := p.runOf(awaited).badEnd; how != "" {
			return fmt.Errorf("phase %q and all later ones are cancelled, as actor %q did not exit by itself (%s)", phase.GetId(), awaited, how)
		}
	}
	r := p.runOf(phase.GetActorId())
	answers, err := r.askQueries(ctx, phase)
	if err != nil {
		return fmt.Errorf("phase %q: %w", phase.GetId(), err)
	}
	for _, step := range phase.steps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		result, err := r.runStep(ctx, step)
		if result != nil {
			keepAnswer(result, answers[step])
			p.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Step{Step: result}})
		}
		if err != nil {
			return fmt.Errorf("step %q: %w", step.GetId(), err)
		}
		if r.collectsLog() {
			r.results = append(r.results, result)
		}
	}
	if phase.endsActor {
		r.dismissWorker()
	}
	return nil
}

// askQueries answers a phase's queries before its first attempt. A flat plan asks each at its own step.
func (r *run) askQueries(ctx context.Context, phase phase) (map[*runnerv1.Step]*runnerv1.StepResult, error) {
	if phase.Phase == nil || r.sandbox.Predict == nil {
		return nil, nil
	}
	answers := map[*runnerv1.Step]*runnerv1.StepResult{}
	for _, step := range phase.steps {
		if step.GetQuery() == nil {
			continue
		}
		if r.asksSystem() {
			if err := r.ensureWorker(ctx); err != nil {
				return nil, err
			}
		}
		answers[step] = &runnerv1.StepResult{}
		r.sandbox.Predict(&runnerv1.Step{Id: step.GetId(), PhaseId: step.GetPhaseId(), Query: step.GetQuery()}, answers[step])
	}
	return answers, nil
}

// keepAnswer gives a step the answer that its query got when the phase began. An attempt
// keeps its own prediction, which is from just before it was made.
func keepAnswer(result, early *runnerv1.StepResult) {
	if early.GetCheck() == nil {
		return
	}
	early.Check.Outdated = early.Check.GetDecision() != result.GetCheck().GetDecision()
	result.Check = early.Check
	if result.GetStep().GetAttempt() == nil {
		result.Model = early.Model
	}
}

// dismissWorker lets the worker exit by itself, as it does when its orders end.
func (r *run) dismissWorker() {
	if r.worker == nil {
		return
	}
	r.worker.Requests.Close()
	if _, status := r.worker.awaitExit(); !r.worker.Succeeded() {
		r.badEnd = status
	}
	r.stopWorker()
}
