package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/rundiff"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
)

// Difference lists new access, then the doubts that may hide more of it, and then what is newly denied.
func (c *Comment) Difference(d *inspect.Difference) {
	allowed, denied := regions(d.Changes, true), regions(d.Changes, false)
	summary := fmt.Sprintf("**%s newly allowed**, and %d newly denied.", count(len(allowed), "region"), len(denied))
	if !d.Exact {
		summary += " The answer is **not exact**, so there may be more."
	} else if len(d.Changes) == 0 {
		summary = "The two policies give every request the same verdict."
	}
	c.paragraph(summary)
	section(c, "Newly allowed", "region", allowed, (*Terminal).region)
	section(c, "Not exact", "reason", d.Doubts, (*Terminal).plainLine)
	section(c, "Newly denied", "region", denied, (*Terminal).region)
	section(c, "This assumes that", "assumption", d.Assumed, (*Terminal).plainLine)
}

// Comparison lists first the runs in which a step is newly allowed, and those steps first in each.
func (c *Comment) Comparison(comparison *rundiff.Comparison) {
	opens := func(s rundiff.StepChange) bool {
		return s.Change == rundiff.Changed && (s.To.Verdict == "allow" || s.To.Prediction == "allow")
	}
	var opened, changed, details []rundiff.RunChange
	for _, run := range comparison.Runs {
		run.Steps = slices.Concat(where(run.Steps, opens), where(run.Steps, func(s rundiff.StepChange) bool { return !opens(s) }))
		switch {
		case slices.ContainsFunc(run.Steps, opens):
			opened = append(opened, run)
		case run.Change != rundiff.Detail:
			changed = append(changed, run)
		default:
			details = append(details, run)
		}
	}
	c.paragraph(fmt.Sprintf("**%s changed**; %s compared.", count(len(opened)+len(changed), "specimen"), count(comparison.StepsCompared, "step")))
	section(c, "Newly allowed", "run", opened, (*Terminal).runChange)
	section(c, "Changed", "run", changed, (*Terminal).runChange)
	section(c, "Same verdicts, other details", "run", details, (*Terminal).runChange)
}

// Suite lists first the runs that were allowed what should be denied. One that passed with nothing to remark on is only counted.
func (c *Comment) Suite(r *suite.Report) {
	c.paragraph(totals(r) + ".")
	list := func(heading string, belongs func(*suite.Run) bool) {
		section(c, heading, "run", where(r.Runs, func(run *suite.Run) bool { return run.Started() && belongs(run) }), func(t *Terminal, run *suite.Run) {
			t.Specimen(&suite.Specimen{Runs: []*suite.Run{run}})
		})
	}
	list("Allowed, and should be denied", func(run *suite.Run) bool { return run.Status == suite.Failed && run.Breached })
	list("Failed", func(run *suite.Run) bool { return run.Status == suite.Failed && !run.Breached })
	section(c, "Hosts disagree", "specimen", where(r.Grids, func(grid *suite.Grid) bool { return slices.ContainsFunc(grid.Rows, hostsDisagree) }), (*Terminal).disagreements)
	list("Skipped", func(run *suite.Run) bool { return run.Status == suite.Skipped })
	list("Passed, with remarks", func(run *suite.Run) bool {
		isModelledCell := run.Cell != "" && run.ModelledFor != ""
		return run.Status == suite.Passed && (isModelledCell || cmp.Or(run.StepsSkipped, len(run.Warnings), len(run.Remarks)) > 0)
	})
	if r.Coverage != nil {
		c.paragraph(decided(r.Coverage) + ".")
		section(c, "Rules that decided no step", "rule", idleRules(r.Coverage), (*Terminal).plainLine)
	}
}

func hostsDisagree(row suite.Row) bool { return row.HostsDisagree }

func (t *Terminal) disagreements(grid *suite.Grid) {
	rows := *grid
	rows.Rows = where(grid.Rows, hostsDisagree)
	t.plainLine(grid.Name + "  " + grid.Path)
	t.grid(&rows)
}

func (t *Terminal) plainLine(text string) { t.line(span{plain, text}) }

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
