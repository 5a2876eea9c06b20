package plugins

import (
	"context"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// noSandbox is for an actor that has no policy. It has no denial errnos, so no failure counts as a denial.
func noSandbox() *Sandbox {
	const why = "the actor has no sandbox"
	return &Sandbox{
		Fidelity: runnerv1.Fidelity_FIDELITY_NATIVE, Enforcement: &runnerv1.Enforcement{Mode: "unapplied"},
		Predict: func(step *runnerv1.Step, result *runnerv1.StepResult) {
			result.Model = allowedBecause(why)
			if query := step.GetQuery(); query != nil {
				result.Check = &runnerv1.CheckResult{
					Query: query, Source: "model", Decision: runnerv1.Decision_DECISION_ALLOW, EffectiveFilterValue: query.GetFilterValue(),
				}
			}
		},
		Prove: func(_ context.Context, claim *runnerv1.Claim) *runnerv1.Proof {
			answer := allowedBecause(why)
			answer.Operation = claim.GetOperation()
			return &runnerv1.Proof{Answer: answer}
		},
	}
}

func allowedBecause(note string) *runnerv1.Prediction {
	return &runnerv1.Prediction{Decision: runnerv1.Decision_DECISION_ALLOW, Note: note}
}
