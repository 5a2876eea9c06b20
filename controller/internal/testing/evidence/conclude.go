package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// WhySkipped is the hint for expectations that were all skipped.
const WhySkipped = "for another system's actions, run there, or judge verdicts on the model with --predict --os SYSTEM"

// OnlyUnsupported is why a run that met all its expectations may still have judged nothing.
const OnlyUnsupported = "every expectation is \"unsupported\", which says nothing about the policy"

// Conclude judges the steps and writes the record into run. Judging waits until
// now because a system's log may arrive after the last step.
//
// The cause is what cut the run short, if anything did. The error returned is
// the run's own: that cause, the runner's failure, an unmet expectation, or that all were skipped.
func (r *Recorder) Conclude(run *Run, cause error) error {
	result := r.result
	r.describeWorkers()
	for i, circumstances := range r.reported {
		result.Steps[i].judge(circumstances)
		if warning := result.Steps[i].overlookedFailure(); warning != "" {
			r.Warn(warning)
		}
	}
	r.doubtProofs()
	if cause == nil {
		cause = r.failure()
	}
	result.Outcome, result.Error = envelope.OutcomeOf(cause), envelope.ErrorText(cause)
	if cause != nil {
		result.RC = 1
	}
	reason := fmt.Sprintf("the run ended before this step finished (%s)", result.Outcome)
	for i := len(r.reported); i < len(result.Steps); i++ {
		result.Steps[i].abandon(reason)
	}
	result.Entitlements = envelope.Map(r.request.GetEntitlements(), entitlementOf)
	result.DenySignalTotal = totalDenySignals(result.Steps)
	result.Summary = summarize(result.Steps, result.Fidelity)
	ports := result.Ports()
	for i := range ports {
		ports[i].judge(result.Fidelity == Modelled)
	}
	result.Summary.addPorts(ports)
	run.Result, run.LogCapture = result, r.logCapture()

	if summary := result.Summary; cause == nil && summary.Failed > 0 {
		return envelope.ExpectationFailed.Errorf("%d of %d expectations failed, first at %s",
			summary.Failed, summary.Failed+summary.Passed+summary.Skipped, result.firstMismatch())
	}
	if cause == nil && result.NothingJudged() {
		if result.Summary.Skipped == 0 {
			return envelope.NothingJudged.Errorf("%s\nhint: add a step with \"expect: allow\" or \"expect: deny\"", OnlyUnsupported)
		}
		return envelope.NothingJudged.Errorf("every expectation was skipped, so nothing was judged\nhint: %s", WhySkipped)
	}
	return cause
}

// firstMismatch names a step that failed, or else a port, and says how.
func (r *RunnerResult) firstMismatch() string {
	if i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Failed() }); i >= 0 {
		return fmt.Sprintf("step %q: %s", r.Steps[i].ID, r.Steps[i].Mismatch)
	}
	for _, port := range r.Ports() {
		if port.Failed() {
			return fmt.Sprintf("%s: %s", port.Name(), port.Mismatch)
		}
	}
	return ""
}

// failure returns what the runner's own events say went wrong.
func (r *Recorder) failure() error {
	if r.finished == nil {
		return envelope.RunnerFailed.Errorf("the runner ended the run without saying that it had finished")
	}
	if outcome := envelope.Outcome(r.finished.Outcome); outcome != envelope.OK {
		return outcome.Errorf("%s", cmp.Or(r.finished.Error, "the runner gave no reason"))
	}
	for i := range r.result.Steps {
		if step := &r.result.Steps[i]; step.lostWorker() {
			return envelope.RunnerFailed.Errorf("step %q: %s", step.ID, step.Reason)
		}
	}
	return nil
}

// totalDenySignals adds up the steps, as each worker counts from zero.
func totalDenySignals(steps []Step) *DenySignal {
	var total *DenySignal
	for i := range steps {
		if counted := steps[i].DenySignal; counted != nil {
			total = cmp.Or(total, &DenySignal{Signal: counted.Signal})
			total.Delta += max(counted.Delta, 0)
			total.CountAfter = uint32(total.Delta)
		}
	}
	return total
}

func (r *Recorder) logCapture() *LogCapture {
	capture := &LogCapture{
		Status:     cmp.Or(r.finished.GetLogCaptureStatus(), "requested_unavailable"),
		DenyEvents: envelope.List(r.denials),
		StepDenies: []StepDenies{},
	}
	if r.request.GetOptions().GetNoLogCapture() {
		capture.Status = "disabled"
	}
	// A log that was not read cannot say that nothing was denied.
	if len(r.denials) > 0 || capture.Status == "captured" {
		capture.ObservedDeny = new(len(r.denials) > 0)
	}
	for i := range r.result.Steps {
		step := &r.result.Steps[i]
		denials := slices.DeleteFunc(slices.Clone(step.Log), func(event LogEvent) bool { return event.Allowed })
		if len(denials) > 0 {
			capture.StepDenies = append(capture.StepDenies, StepDenies{StepID: step.ID, DenyEvents: denials})
		}
	}
	return capture
}
