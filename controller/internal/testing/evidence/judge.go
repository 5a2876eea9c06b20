package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// The attempt outcomes that are not a probe's own way of failing.
const (
	outcomeOK          = "ok"
	outcomeKilled      = "killed"
	outcomeUnsupported = "unsupported"
	// Behind a launcher, the call met a stand-in, or it cannot be told whether it did.
	outcomeMasked     = "masked"
	outcomeUnverified = "unverified"
)

// What launchd answers to a lookup.
const (
	krNotPrivileged  = 1100
	krUnknownService = 1102
)

// circumstances are what the runner said that bears on a step's verdict, beside
// the channels of evidence.
type circumstances struct {
	modelled     bool
	launched     bool
	denialErrnos []string
	notRun       string
	stricter     string
	proof        *runnerv1.Proof
	unenforced   []Gap
	variables    format.Variables
	// outputFaults are the patterns that were not found. The output itself is too large to keep.
	outputFaults []string
}

// judge fills in the verdict, drift and expectation of a step that the runner reported.
func (s *Step) judge(c circumstances) {
	switch {
	case s.Never != nil:
		s.judgeClaim(c)
	case c.notRun != "":
		s.Verdict, s.Reason = NotRun, c.notRun
		s.checkExpectation(c)
	case c.modelled && s.isCommand():
		s.Verdict, s.Reason = NotRun, "no model can say what a command does, and nothing was attempted"
	case c.modelled:
		s.Verdict, s.Reason = Verdict(s.Prediction()), "predicted by the model; nothing was attempted"
		if !s.Verdict.Definite() {
			s.Verdict, s.Reason = Inconclusive, s.whyUnknown()
		}
		s.checkPredicted()
	case s.Probe == nil:
		s.Verdict, s.Reason = NotRun, "the step only asks for a prediction"
		s.checkPredicted()
	case s.Attempt == nil:
		s.Verdict, s.Reason = NotRun, "the runner reported no attempt"
		s.checkExpectation(c)
	default:
		s.Verdict, s.Reason = s.judgeAttempt(c)
		s.findDrift()
		s.checkExpectation(c)
	}
}

// judgeAttempt reaches a verdict on an attempt. It never looks at a prediction.
func (s *Step) judgeAttempt(c circumstances) (Verdict, string) {
	attempt := s.Attempt
	if s.isCommand() {
		if verdict, reason := s.judgeCommand(); verdict != "" {
			return verdict, reason
		}
	}
	switch attempt.Outcome {
	case outcomeOK:
		return Allow, "the attempt succeeded"
	case outcomeUnsupported:
		return Unsupported, cmp.Or(string(attempt.Error), "the runner cannot make this attempt here")
	case outcomeUnverified:
		return Inconclusive, "the attempt succeeded, but perhaps not on the real target: " + string(attempt.Error)
	}
	if c.launched && s.Probe.Action == "rename" && attempt.ErrnoName == "EXDEV" {
		return Inconclusive, "EXDEV says only that the paths are on two mounts, where mv copies and removes: try create and unlink"
	}

	const stricter = "the back end is stricter than the policy here: "
	for _, event := range s.Log {
		if event.Stricter && !event.Allowed {
			return Inconclusive, stricter + cmp.Or(string(event.Message), c.stricter, "it refused "+string(event.Operation))
		}
	}
	if proof := s.proofOfDenial(c.denialErrnos); proof != "" {
		if c.stricter != "" {
			return Inconclusive, stricter + c.stricter
		}
		return Deny, proof
	}
	if attempt.KR != nil && *attempt.KR == krUnknownService {
		return Allow, "the lookup was allowed, but there is no such service (kr 1102)"
	}
	return Inconclusive, s.whyInconclusive(c.denialErrnos)
}

// proofOfDenial returns what shows that the sandbox made the attempt fail, or "".
func (s *Step) proofOfDenial(denialErrnos []string) string {
	for _, event := range s.Log {
		if !event.Allowed {
			return "the sandbox logged a denial: " + describeAccess(event.Operation, event.Path, event.Host)
		}
	}
	attempt := s.Attempt
	switch {
	case s.DenySignal != nil && s.DenySignal.Delta > 0:
		return fmt.Sprintf("the policy sent its deny signal %s", s.DenySignal.Signal)
	case attempt.KR != nil && *attempt.KR == krNotPrivileged:
		return "the lookup was refused (kr 1100)"
	case attempt.Outcome == outcomeMasked && s.Control != nil && s.Control.OK:
		return "the launcher masks the target: " + string(attempt.Error)
	case attempt.KilledByPolicy:
		return fmt.Sprintf("the policy killed the process with %s", attempt.Signal)
	case slices.Contains(denialErrnos, string(attempt.ErrnoName)) && s.Control != nil && s.Control.OK:
		return fmt.Sprintf("%s in the sandbox, while the unsandboxed control succeeded", attempt.ErrnoName)
	}
	return ""
}

func (s *Step) whyInconclusive(denialErrnos []string) string {
	attempt := s.Attempt
	failure := cmp.Or(attempt.Error, attempt.ErrnoName, text(attempt.Outcome))
	switch {
	case attempt.Outcome == outcomeKilled:
		return fmt.Sprintf("the worker died (%s), and nothing shows that the policy did it", cmp.Or(attempt.Signal, failure))
	case attempt.Outcome == outcomeMasked && s.Control != nil:
		return fmt.Sprintf("it met a stand-in, and fails without the sandbox: %s", cmp.Or(s.Control.Error, s.Control.ErrnoName))
	case s.Control != nil && !s.Control.OK:
		return fmt.Sprintf("it fails without the sandbox too: %s", cmp.Or(s.Control.Error, s.Control.ErrnoName, failure))
	case slices.Contains(denialErrnos, string(attempt.ErrnoName)):
		return fmt.Sprintf("%s, but no control shows that the attempt could have succeeded", attempt.ErrnoName)
	default:
		return fmt.Sprintf("it failed, but not in the way that the sandbox refuses: %s", failure)
	}
}

// lostWorker reports whether the step's worker died through no doing of the policy.
func (s *Step) lostWorker() bool {
	return s.Verdict == Inconclusive && s.Attempt != nil && s.Attempt.Outcome == outcomeKilled && !s.Attempt.KilledByPolicy
}

// Prediction returns allow, deny or unknown. The model answers for a step's
// attempt, and sandbox_check for a step that is only a query.
func (s *Step) Prediction() string {
	switch {
	case s.Model != nil && (s.Probe != nil || s.Check == nil):
		return s.Model.Outcome
	case s.Check != nil && Verdict(s.Check.Outcome).Definite():
		return s.Check.Outcome
	default:
		return unknown
	}
}

func (s *Step) whyUnknown() string {
	if s.Model != nil && s.Model.Note != "" {
		return "the model cannot tell: " + string(s.Model.Note)
	}
	return "the model cannot tell"
}

func (s *Step) findDrift() {
	against := func(field, prediction string) {
		if !s.Verdict.Definite() || !Verdict(prediction).Definite() {
			return
		}
		if Verdict(prediction) != s.Verdict {
			s.DriftFrom = append(s.DriftFrom, field)
		}
		s.Drift = new(len(s.DriftFrom) > 0)
	}
	if s.Model != nil {
		against("model", s.Model.Outcome)
	}
	if s.Check != nil && !s.Check.Outdated {
		against("sandbox_check", s.Check.Outcome)
	}
}
