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
	for _, group := range envelope.Group(e.Layers, func(l evidence.Layer) string { return l.By }) {
		operations := envelope.Map(group, func(l evidence.Layer) string { return l.Operation })
		t.line(span{plain, "  by " + strings.ReplaceAll(group[0].By, "+", " and ") + ": "}, span{dim, strings.Join(operations, ", ")})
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
	if len(gaps) > 0 {
		t.line(heading)
	}
	for _, group := range envelope.Group(gaps, func(g evidence.Gap) envelope.Text { return g.Reason }) {
		var operations []string
		for _, gap := range group {
			if !slices.Contains(operations, gap.Operation) {
				operations = append(operations, gap.Operation)
			}
		}
		t.line(span{plain, "  " + strings.Join(operations, ", ") + "  "}, span{dim, string(group[0].Reason)})
	}
}
