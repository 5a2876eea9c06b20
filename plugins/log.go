package plugins

import (
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// forwardLog sends the events since the last call. They belong to step, which may be nil.
func (r *run) forwardLog(step *runnerv1.StepResult) {
	if r.sandbox.Log == nil {
		return
	}
	// What a program met must be known in full, even where a rule asks for no log.
	wantsSilenced := step.GetStep().GetAttempt().GetKind() == probe.ExecKind
	complete := r.wantsLog()
	for _, event := range r.sandbox.Log() {
		withheld := event.Silenced && !wantsSilenced
		complete = complete && !withheld && event.LostAfter == 0
		if !withheld {
			event.StepId = step.GetStepId()
			r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Log{Log: event}})
		}
	}
	if step != nil {
		step.LogComplete = complete
	}
}
