package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// mostRemarks keeps a specimen of 100,000 failing steps from burying the others.
const mostRemarks = 40

const mostDriftShown = 10

// judge gives a finished run its status, and the remarks that explain it.
func (r *Run) judge(result evidence.Envelope, options *Options) {
	r.Result, r.Data, r.Status = result.Result, result.Data, Passed
	r.Basis, r.Warnings = r.Evidence().Summary.Basis, r.Evidence().Warnings
	r.ModelledFor = r.Evidence().ModelledFor
	nothingFailed := r.Result.OK || r.Result.Outcome == envelope.NothingJudged
	if !nothingFailed {
		r.Status = Failed
	}
	complete := nothingFailed || r.Result.Outcome == envelope.ExpectationFailed
	if !complete {
		r.Remarks = strings.Split(string(r.Result.Outcome)+": "+strings.TrimSpace(string(r.Result.Error)), "\n")
	}
	steps, omitted, judged := r.Evidence().Steps, 0, false
	r.Breached = complete && slices.ContainsFunc(steps, isBreach)
	if r.Breached && options.BreachesFirst {
		isOther := func(step evidence.Step) bool { return !isBreach(step) }
		steps = slices.Concat(slices.DeleteFunc(slices.Clone(steps), isOther), slices.DeleteFunc(slices.Clone(steps), isBreach))
	}
	for i := range steps {
		step := &steps[i]
		unsupportedAndUnjudged := step.Verdict == evidence.Unsupported && step.Passed == nil
		skipped := step.Skipped() || unsupportedAndUnjudged
		if skipped {
			r.StepsSkipped++
		}
		judged = judged || step.JudgesPolicy() || options.FailOnDrift && step.Drift != nil
		var complaint string
		switch {
		case step.Failed() && (complete || step.Verdict != evidence.NotRun):
			complaint = string(step.Mismatch)
		case skipped && options.FailOnSkip:
			complaint = "it was skipped"
		case len(step.DriftFrom) > 0 && options.FailOnDrift:
			complaint = driftOf(step)
		default:
			continue
		}
		r.Status = Failed
		if len(r.Remarks) >= mostRemarks {
			omitted++
		} else {
			r.Remarks = append(r.Remarks, r.describe(step, complaint)...)
		}
	}
	if omitted > 0 {
		r.Remarks = append(r.Remarks, fmt.Sprintf("and %d more steps", omitted))
	}
	for _, port := range r.Evidence().Ports() {
		judged = judged || port.JudgesSandbox()
		if port.Failed() && (complete || port.Verdict != evidence.NotRun) && len(r.Remarks) < 2*mostRemarks {
			r.Remarks = append(r.Remarks, fmt.Sprintf("%s: %s: %s", r.place(port.Line), port.Name(), port.Mismatch),
				"  "+r.Evidence().WithoutScratch(port.Happened()))
		}
	}
	if r.Status == Passed && !judged {
		r.Status, r.Remarks = Skipped, []string{whyUnjudged(steps)}
		if options.FailOnSkip {
			r.Status = Failed
		}
	}
	if !options.FailOnDrift {
		r.remarkOnDrift()
	} else if complete && lacksItsModel(r.Evidence()) {
		r.Status, r.Remarks = Failed, append(r.Remarks, "--fail-on-drift has nothing to compare, as the policy does not compile")
	}
}

func driftOf(step *evidence.Step) string {
	return fmt.Sprintf("drift: the verdict is %s, and %s predicted otherwise", step.KernelVerdict(), strings.Join(step.DriftFrom, " and "))
}

// remarkOnDrift shows the drift that fails nothing.
func (r *Run) remarkOnDrift() {
	steps, drifted := r.Evidence().Steps, 0
	for i := range steps {
		if step := &steps[i]; len(step.DriftFrom) > 0 && !step.Failed() {
			if drifted++; drifted <= mostDriftShown {
				r.Remarks = append(r.Remarks, r.describe(step, driftOf(step))...)
			}
		}
	}
	if drifted > mostDriftShown {
		r.Remarks = append(r.Remarks, fmt.Sprintf("and %d more steps drifted", drifted-mostDriftShown))
	}
}

// lacksItsModel reports whether a launcher ran a policy that names a format, and does not compile as that.
func lacksItsModel(result *evidence.RunnerResult) bool {
	predicted := slices.ContainsFunc(result.Steps, func(step evidence.Step) bool { return step.Model != nil })
	return len(result.Launcher) > 0 && result.PolicyFormat != format.None && len(result.Rules) == 0 && !predicted
}

// isBreach goes by the prediction for a step that a complete run did not attempt, as its expectation did.
func isBreach(step evidence.Step) bool {
	if !step.Failed() || step.Expect == nil || evidence.Verdict(step.Expect.Verdict) != evidence.Deny {
		return false
	}
	return step.Verdict == evidence.Allow || step.Verdict == evidence.NotRun && step.Prediction() == string(evidence.Allow)
}

func whyUnjudged(steps []evidence.Step) string {
	for i := range steps {
		if steps[i].Skipped() {
			return steps[i].Reason
		}
	}
	if slices.ContainsFunc(steps, func(step evidence.Step) bool { return step.Expect != nil }) {
		return evidence.OnlyUnsupported
	}
	return "no step has an expectation"
}

func (r *Run) place(line *int) string {
	if line == nil {
		return r.Path
	}
	return fmt.Sprintf("%s:%d", r.Path, *line)
}

// describe says what was expected of a step, what happened, and by which rule.
func (r *Run) describe(step *evidence.Step, complaint string) []string {
	happened := step.Reason
	if step.Never != nil {
		happened = fmt.Sprintf("%s (%s): %s", step.Never, step.Never.Fidelity, happened)
	} else if probe := step.Probe; probe != nil && (probe.Action == "run" || probe.Extension != nil) {
		happened = step.Subject() + ": " + happened
	} else if probe != nil {
		happened = strings.TrimSpace(probe.Action+" "+string(probe.Target)) + ": " + happened
	}
	name := step.ID
	if scene := step.Scene(); scene != "" {
		name += " (" + scene + ")"
	}
	lines := []string{fmt.Sprintf("%s: %s: %s", r.place(step.Line), name, complaint), "  " + happened}
	if rule := step.DecidingRule(); rule != nil {
		where := "rule"
		if rule.Line != nil {
			where = fmt.Sprintf("rule %s:%d", rule.File, *rule.Line)
		}
		lines = append(lines, "  "+where+" "+evidence.OneLine(string(rule.Text)))
	}
	for _, line := range step.Details() {
		lines = append(lines, "  "+line)
	}
	for i, line := range lines {
		lines[i] = r.Evidence().WithoutScratch(line)
	}
	return lines
}
