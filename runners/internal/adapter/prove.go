package adapter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// claimOf returns a claim about the files that its paths now lead to.
func (m *model) claimOf(written *runnerv1.Claim) (review.Claim, error) {
	claim := review.Claim{Operation: written.GetOperation()}
	for _, path := range written.GetOutside() {
		claim.Outside = append(claim.Outside, m.respell(path))
	}
	for _, path := range written.GetUnder() {
		claim.Under = append(claim.Under, m.respell(path))
	}
	claim, err := m.Physical(claim)
	for _, path := range claim.Under {
		if file := m.Resolve(path, true); file.Exists && file.Vnode == policy.RegularFile {
			claim.Files = append(claim.Files, path)
		}
	}
	return claim, err
}

// checkClaims refuses a plan with a claim that says nothing.
func (m *model) checkClaims(steps []*runnerv1.Step) error {
	for _, step := range steps {
		if step.GetNever() == nil {
			continue
		}
		if _, err := m.claimOf(step.GetNever()); err != nil {
			return &plugins.Failure{Outcome: diag.BadRequest, Err: fmt.Errorf("step %q: never: %w", step.GetId(), err)}
		}
	}
	return nil
}

// claimWarnings says what a plan's proofs leave out, since a step that passes is not shown.
func (m *model) claimWarnings(steps []*runnerv1.Step) []string {
	hasClaim := slices.ContainsFunc(steps, func(step *runnerv1.Step) bool { return step.GetNever() != nil })
	if caveat := m.Caveat(); hasClaim && caveat != "" {
		return []string{"if a never step passes, " + caveat}
	}
	return nil
}

// prover returns the function that settles claims. Unless only predictions are wanted, it prefers
// a counterexample that can be attempted.
func (m *model) prover(predictOnly bool) func(context.Context, *runnerv1.Claim) *runnerv1.Proof {
	return func(ctx context.Context, written *runnerv1.Claim) *runnerv1.Proof {
		claim, err := m.claimOf(written)
		if err != nil { // An earlier step has changed where a path leads.
			return &runnerv1.Proof{Answer: &runnerv1.Prediction{Decision: runnerv1.Decision_DECISION_UNKNOWN, Note: err.Error()}}
		}
		proof := m.Prove(claim)
		if proof.Verdict == policy.Deny && len(claim.Files) > 0 {
			about := "it is about the regular file at " + strings.Join(claim.Files, ", ") + ", and not a folder that might replace it"
			proof.Why = strings.TrimPrefix(proof.Why+"; "+about, "; ")
		}
		wire := &runnerv1.Proof{}
		if proof.Verdict == policy.Allow && !predictOnly {
			wire.Attempt, proof = m.attemptable(ctx, claim, proof)
		}
		wire.Answer = &runnerv1.Prediction{Decision: wireDecisions[proof.Verdict], Note: proof.Why}
		if proof.Verdict == policy.Allow {
			_, target := proof.Subject.Describe()
			wire.Answer = prediction(proof.Decision, target)
		} else if proof.Rule != nil {
			wire.Answer.Rule = wireRule(proof.Rule)
		}
		for _, operation := range proof.Operations {
			wire.Operations = append(wire.Operations, string(operation))
		}
		return wire
	}
}
