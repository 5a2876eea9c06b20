package report

import (
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/audit"
	"github.com/sandwitness/sandwitness/internal/diag"
)

// Audit prints each way that worked, what was not tried, and the rules to add.
func (t *Terminal) Audit(r *audit.Report) {
	for _, finding := range r.Findings {
		t.line(span{red, finding.ID}, span{plain, "  " + ruleLine(finding.Rule)}, cellNote(finding.Cell))
		for _, step := range finding.Steps {
			paths := step.Target
			if step.To != "" {
				paths += " -> " + step.To
			}
			t.line(span{bold, fmt.Sprintf("  %-5s  ", step.Verdict)}, span{plain, step.Action + " " + paths})
		}
		for _, rule := range finding.Advice {
			t.line(span{green, "  fix    "}, span{plain, rule})
		}
		t.line()
	}
	for _, skip := range r.NotTried {
		label := span{yellow, "not tried"}
		if skip.Needed {
			label = span{red, "not tried, and may work"}
		}
		t.line(label, span{plain, "  " + ruleLine(skip.Rule)}, cellNote(skip.Cell))
		t.indented("  ", skip.Reason)
	}
	for _, dead := range r.DeadDenies {
		d := dead.Diagnostic
		d.Message += cellNote(dead.Cell).text
		t.diagnostic(d)
	}
	if !r.Exhaustive {
		t.line(span{yellow, "partial"}, span{plain, "  the profile has too many classes of path to consider each"})
	}
	if len(r.Advice) > 0 {
		t.line(span{bold, "Add at the end of the profile:"})
		for _, rule := range r.Advice {
			t.line(span{plain, "  " + rule})
		}
		t.line()
	}
	dead := span{plain, ""}
	if len(r.DeadDenies) > 0 {
		dead = span{red, fmt.Sprintf("; %d protecting nothing", len(r.DeadDenies))}
	}
	if len(r.Findings)+len(r.Held) == 0 {
		t.line(span{red, "nothing was tried"}, span{plain, fmt.Sprintf("; %d not tried", len(r.NotTried))}, dead)
		return
	}
	t.line(span{bold, count(len(r.Findings), "way") + " round"}, span{plain, fmt.Sprintf("; %d held, %d not tried", len(r.Held), len(r.NotTried))}, dead)
}

func cellNote(cell string) span {
	if cell == "" {
		return span{plain, ""}
	}
	return span{plain, ", in the cell " + diag.Quote(cell)}
}
