package adapter

import (
	"testing"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

func TestRefusedIssueIsFoundInTheLogOfAMac(t *testing.T) {
	w := newWitness(t, "(version 1) (deny default)")
	step := &runnerv1.Step{Attempt: &runnerv1.Attempt{
		Kind: "extension", Action: issuing, Target: "/a b", Extension: &runnerv1.Extension{Family: "file", Authority: "read"},
	}}
	result := &runnerv1.StepResult{Step: step, WorkerPid: 42, Control: &runnerv1.Control{Ok: true}}
	if w.predict(step, result); result.Model.GetDecision() != runnerv1.Decision_DECISION_DENY || result.Check != nil {
		t.Errorf("only the model can predict it, and got %v", result)
	}
	for target, want := range map[string]bool{
		"target:/a b extension-class:com.apple.app-sandbox.read":       true,
		"target:/a b extension-class:com.apple.app-sandbox.read-write": false,
		"target:/a extension-class:com.apple.app-sandbox.read":         false,
	} {
		if got := w.fits(seatbelt.Event{PID: 42, Operation: "file-issue-extension", Target: target}, result); got != want {
			t.Errorf("%s: got %v", target, got)
		}
	}
}
