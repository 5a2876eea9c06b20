package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A Claim is what a never step says of the policy.
type Claim struct {
	Operation string   `json:"operation"`
	Outside   []string `json:"outside"`
	Under     []string `json:"under"`
	// Fidelity is always Modelled, whatever the run's is.
	Fidelity Fidelity `json:"fidelity"`
}

// String is the claim in the specimen's words.
func (c *Claim) String() string {
	words := "never " + c.Operation
	if len(c.Outside) > 0 {
		words += " outside " + strings.Join(c.Outside, ", ")
	}
	if len(c.Under) > 0 {
		words += " under " + strings.Join(c.Under, ", ")
	}
	return words
}

// A Counterexample is a request that breaks a claim.
type Counterexample struct {
	Operation string `json:"operation"`
	Target    text   `json:"target"`
	// AttemptVerdict and AttemptReason are null unless it was attempted.
	AttemptVerdict text `json:"attempt_verdict"`
	AttemptReason  text `json:"attempt_reason"`
}

func claimOf(c *runnerv1.Claim) *Claim {
	if c == nil {
		return nil
	}
	return &Claim{Operation: c.Operation, Outside: envelope.List(c.Outside), Under: envelope.List(c.Under), Fidelity: Modelled}
}

// judgeClaim gives a never step the model's verdict. An attempt at its counterexample is
// judged too, but only as evidence beside that.
func (s *Step) judgeClaim(c circumstances) {
	answer := c.proof.GetAnswer()
	unenforced := slices.IndexFunc(c.unenforced, func(gap Gap) bool { return slices.ContainsFunc(c.proof.GetOperations(), gap.covers) })
	switch {
	case answer == nil:
		s.Verdict, s.Reason = Unknown, "not proved: the runner has no model of this policy, or does not know never steps"
	case answer.Decision == runnerv1.Decision_DECISION_ALLOW:
		s.Counterexample = &Counterexample{Operation: answer.Operation, Target: text(answer.Target)}
		s.judgeCounterexample(c)
	case answer.Decision != runnerv1.Decision_DECISION_DENY:
		s.Verdict, s.Reason = Unknown, "not proved on the model: "+cmp.Or(answer.Note, "the runner gave no reason")
	case unenforced >= 0:
		gap := c.unenforced[unenforced]
		s.Verdict, s.Reason = Unknown, fmt.Sprintf("it holds on the model, but this run does not enforce %s: %s", gap.Operation, gap.Reason)
	default:
		s.Verdict, s.Reason = Deny, "proved on the model; "+cmp.Or(answer.Note, "nothing was attempted")
	}
	s.Model = modelOf(answer)
	switch {
	case s.Verdict == Verdict(s.Expect.Verdict) && s.Verdict.Definite():
		s.setMismatch("")
	case s.Verdict == Allow:
		s.setMismatch("the claim is broken")
	case s.Verdict == Deny:
		s.setMismatch("expected a counterexample, but the claim is proved")
	default:
		s.setMismatch("the claim is neither proved nor broken")
	}
}

func (s *Step) judgeCounterexample(c circumstances) {
	example, tried := s.Counterexample, "it was not attempted"
	if s.Attempt != nil && s.Probe != nil {
		var reason string
		s.Verdict, reason = s.judgeAttempt(c)
		s.findDrift()
		example.AttemptVerdict, example.AttemptReason = text(s.Verdict), text(reason)
		tried = fmt.Sprintf("%s gave %s: %s", s.Probe.Action, s.Verdict, reason)
	}
	request := strings.TrimSpace(example.Operation + " " + string(example.Target))
	s.Verdict, s.Reason = Allow, fmt.Sprintf("the model allows %s; %s", request, tried)
}

// covers reports whether the gap, which may be named by a wildcard, is in an operation.
func (g Gap) covers(operation string) bool {
	stem, isWildcard := strings.CutSuffix(g.Operation, "*")
	return g.Operation == operation || isWildcard && strings.HasPrefix(operation, stem)
}

// KernelVerdict is what the step's attempt showed. Only for a never step is that not the step's verdict.
func (s *Step) KernelVerdict() Verdict {
	if s.Counterexample != nil {
		return Verdict(s.Counterexample.AttemptVerdict)
	}
	return s.Verdict
}
