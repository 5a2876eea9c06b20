package evidence

import (
	"testing"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func TestOnlyAProofMeetsAClaim(t *testing.T) {
	answer := func(decision runnerv1.Decision) *runnerv1.Proof {
		return &runnerv1.Proof{Answer: &runnerv1.Prediction{Decision: decision}, Operations: []string{"file-write-data"}}
	}
	proved := answer(runnerv1.Decision_DECISION_DENY)
	for name, c := range map[string]struct {
		circumstances
		want Verdict
	}{
		"a proof":                         {circumstances{proof: proved}, Deny},
		"a gap elsewhere":                 {circumstances{proof: proved, unenforced: []Gap{{Operation: "file-read*"}}}, Deny},
		"a gap named by a wildcard":       {circumstances{proof: proved, unenforced: []Gap{{Operation: "file*"}}}, Unknown},
		"a runner that ignores the claim": {circumstances{modelled: true}, Unknown},
		"an empty answer":                 {circumstances{proof: answer(runnerv1.Decision_DECISION_UNSPECIFIED)}, Unknown},
		"a counterexample":                {circumstances{proof: answer(runnerv1.Decision_DECISION_ALLOW)}, Allow},
	} {
		// The other channels all say deny, and none of them may decide the step.
		step := Step{
			Never: &Claim{Operation: "file-write*"}, Expect: &Expectation{Verdict: "deny"}, Model: &Model{Outcome: "deny"},
			Probe: &Probe{Action: "create"}, Attempt: &Attempt{Outcome: "open_failed"}, Log: []LogEvent{{Operation: "file-write-data"}},
		}
		step.judge(c.circumstances)
		if step.Verdict != c.want || step.Passed == nil || *step.Passed != (c.want == Deny) {
			t.Errorf("%s: the verdict is %s, with the mismatch %q", name, step.Verdict, step.Mismatch)
		}
		if c.want == Allow && step.KernelVerdict() != Deny {
			t.Errorf("%s: the attempt's verdict is %q, want deny", name, step.KernelVerdict())
		}
	}
}
