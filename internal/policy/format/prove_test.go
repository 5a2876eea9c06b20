package format_test

import (
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func TestAProofNamesTheSettingsThatItLeavesOut(t *testing.T) {
	p := &format.Policy{Format: &format.Format{}, Model: sbpl.Model(nil, "linux"), Settings: &format.Settings{
		Unmodelled: []format.Unmodelled{{Text: "a hook", Effect: format.Loosens}, {Text: "a hidden variable", Effect: format.Tightens}},
	}}
	claim := review.Claim{Operation: "file-write*"}
	if proof := p.Prove(claim); proof.Verdict != policy.Deny || !strings.HasSuffix(proof.Why, "leaves out a hook") {
		t.Errorf("got %+v", proof)
	}
	p.Model = nil
	if proof := p.Prove(claim); proof.Verdict != policy.Unknown {
		t.Errorf("with no model, got %+v", proof)
	}
}
