package evidence

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// checkExpectation judges the step's expectation on its verdict and its attempt.
func (s *Step) checkExpectation(c circumstances) {
	want := s.Expect
	if want == nil {
		return
	}
	// What this platform cannot attempt is skipped, unless that is the expectation.
	if s.Verdict == Unsupported && Verdict(want.Verdict) != Unsupported && want.Outcome != outcomeUnsupported {
		return
	}
	var mismatches []string
	check := func(label string, want, got text) {
		if want != "" && want != got {
			mismatches = append(mismatches, fmt.Sprintf("expected %s%s, got %s", label, want, cmp.Or(got, "none")))
		}
	}
	got := cmp.Or(s.Attempt, &Attempt{})
	check("", want.Verdict, text(s.Verdict))
	check("errno ", want.ErrnoName, got.ErrnoName)
	check("outcome ", want.Outcome, text(got.Outcome))
	check("exit code ", decimal(want.ExitCode), decimal(got.ExitCode))
	if s.Attempt != nil {
		mismatches = append(mismatches, c.outputFaults...)
		mismatches = append(mismatches, s.checkDenials(c)...)
	}
	if len(mismatches) == 0 && s.metByDoingNothing() {
		mismatches = append(mismatches, fmt.Sprintf("expected the step to run to its end, got %s", s.Verdict))
	}
	s.setMismatch(strings.Join(mismatches, "; "))
}

// checkPredicted judges the expectation of a step where nothing was to be
// attempted. A prediction has no errno or exit code, so only a verdict counts.
func (s *Step) checkPredicted() {
	if s.Expect == nil || s.Expect.Verdict == "" {
		return
	}
	if check := s.Check; s.Probe == nil && s.Model == nil && check != nil && check.Error != "" {
		s.setMismatch("the question got no answer: " + string(check.Error))
		return
	}
	want, predicted := string(s.Expect.Verdict), s.Prediction()
	if s.Probe == nil && s.Check != nil && s.Check.Outdated {
		s.setMismatch(fmt.Sprintf("the answer %s is from the start of the phase, and an earlier step has changed it: start a new phase before this step", predicted))
		return
	}
	if want == predicted || want == string(s.Verdict) {
		// What a program prints or meets cannot be predicted, so such a step is skipped.
		if !s.Expect.watchesProgram() {
			s.setMismatch("")
		}
		return
	}
	s.setMismatch(fmt.Sprintf("expected %s, but the prediction is %s", want, predicted))
}

// abandon marks a step that the run never reached. It meets no expectation.
func (s *Step) abandon(reason string) {
	s.Verdict, s.Reason = NotRun, reason
	if s.Expect != nil {
		s.setMismatch("the step did not finish")
	}
}

func (s *Step) setMismatch(mismatch string) {
	s.Passed, s.Mismatch = new(mismatch == ""), text(mismatch)
}

func decimal[N int | int32](n *N) text {
	if n == nil {
		return ""
	}
	return text(strconv.Itoa(int(*n)))
}

func summarize(steps []Step, fidelity Fidelity) Summary {
	summary := Summary{Steps: len(steps)}
	for i := range steps {
		switch step := &steps[i]; {
		case step.Failed():
			summary.Failed++
		case step.Skipped():
			summary.Skipped++
		case step.Passed != nil:
			summary.Passed++
		}
		switch step := &steps[i]; {
		case step.Never != nil && step.Verdict != NotRun:
			summary.Predicted++
		case step.Attempt != nil && step.Verdict != Unsupported:
			summary.Attempted++
		case step.IsAnsweredQuery(), fidelity == Modelled && step.Verdict != NotRun:
			summary.Predicted++
		}
		if len(steps[i].DriftFrom) > 0 {
			summary.Drifted++
		}
	}
	return summary
}
