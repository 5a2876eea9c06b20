package report

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

// layers prints which layer enforces what.
func (t *Terminal) layers(e *evidence.Enforcement) {
	t.line(span{bold, "Enforced here in " + string(e.Mode) + " mode"})
	var order []string
	operations := map[string][]string{}
	for _, layer := range e.Layers {
		if operations[layer.By] == nil {
			order = append(order, layer.By)
		}
		operations[layer.By] = append(operations[layer.By], layer.Operation)
	}
	for _, by := range order {
		t.line(span{plain, "  by " + strings.ReplaceAll(by, "+", " and ") + ": "}, span{dim, strings.Join(operations[by], ", ")})
	}
	for _, layer := range e.Layers {
		if layer.Note != "" {
			t.line(span{plain, "  " + layer.Operation + ": "}, span{dim, string(layer.Note)})
		}
	}
}

// shortfalls prints where enforcement differs from the policy.
func (t *Terminal) shortfalls(e *evidence.Enforcement) {
	t.gaps(span{red, "Not enforced, although the policy denies it:"}, e.Unenforced)
	t.gaps(span{yellow, "Stricter than the policy:"}, e.Stricter)
	if len(e.NotApplicable) > 0 {
		t.line(span{dim, "Not on this system: " + strings.Join(e.NotApplicable, ", ")})
	}
}

// gaps prints each reason once, after the operations that share it.
func (t *Terminal) gaps(heading span, gaps []evidence.Gap) {
	if len(gaps) == 0 {
		return
	}
	var reasons []envelope.Text
	operations := map[envelope.Text][]string{}
	for _, gap := range gaps {
		if operations[gap.Reason] == nil {
			reasons = append(reasons, gap.Reason)
		}
		if !slices.Contains(operations[gap.Reason], gap.Operation) {
			operations[gap.Reason] = append(operations[gap.Reason], gap.Operation)
		}
	}
	t.line(heading)
	for _, reason := range reasons {
		t.line(span{plain, "  " + strings.Join(operations[reason], ", ") + "  "}, span{dim, string(reason)})
	}
}
