package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
)

// Specimen prints a line for each of a specimen's runs, and what needs a look.
func (t *Terminal) Specimen(specimen *suite.Specimen) {
	for _, run := range specimen.Runs {
		if !run.Started() {
			continue
		}
		mark := map[suite.Status]span{suite.Passed: {green, "ok    "}, suite.Failed: {red, "FAIL  "}, suite.Skipped: {yellow, "skip  "}}[run.Status]
		var skipped span
		if run.StepsSkipped > 0 {
			skipped = span{yellow, "  " + count(run.StepsSkipped, "step") + " skipped"}
		}
		var modelled span
		if run.ModelledFor != "" {
			modelled = span{yellow, "  modelled for " + string(run.ModelledFor)}
		}
		t.line(mark, span{plain, run.Label()}, span{dim, "  " + run.Path}, modelled, skipped)
		for _, remark := range run.Remarks {
			t.line(span{plain, "      " + remark})
		}
		for _, warning := range run.Warnings {
			t.line(span{yellow, "      warning: "}, span{plain, warning})
		}
		if run.Status == suite.Failed {
			t.line(span{dim, "      rerun: "}, span{plain, run.Rerun})
		}
	}
	if specimen.Grid != nil && specimen.Runs[0].Started() {
		t.grid(specimen.Grid)
	}
}

func (t *Terminal) grid(grid *suite.Grid) {
	head := []span{{plain, "  "}, {}}
	for _, column := range grid.Columns {
		head = append(head, span{bold, grid.Label(column)})
	}
	rows := [][]span{head}
	for _, row := range grid.Rows {
		cells := []span{{}, {plain, row.Label()}}
		for _, square := range row.Squares {
			if square.Failed() {
				cells = append(cells, span{red, string(square.Verdict) + " FAIL"})
			} else {
				cells = append(cells, span{plain, string(square.Verdict)})
			}
		}
		if row.HostsDisagree {
			cells = append(cells, span{yellow, "hosts disagree"})
		}
		rows = append(rows, cells)
	}
	t.table(rows)
}

// Suite prints what comes after the specimens: the coverage and the totals.
func (t *Terminal) Suite(r *suite.Report) {
	t.line()
	if c := r.Coverage; c != nil {
		t.line(span{bold, decided(c)})
		for _, rule := range idleRules(c) {
			t.line(span{yellow, "  never  "}, span{plain, rule})
		}
		t.line()
	}
	status := span{green, "ok"}
	if r.Fault != nil {
		status = span{red, "FAIL"}
	}
	t.line(status, span{plain, "  " + totals(r)}, span{dim, "  " + r.Elapsed.Round(time.Millisecond).String()})
}

func totals(r *suite.Report) string {
	text := fmt.Sprintf("%d passed, %d failed, %d skipped", r.Passed, r.Failed, r.Skipped)
	if r.StepsSkipped > 0 {
		text += "; " + count(r.StepsSkipped, "step") + " skipped"
	}
	text += fmt.Sprintf("; %s attempted, %d predicted", count(r.Attempted, "step"), r.Predicted)
	return text
}

func decided(c *suite.Coverage) string {
	return fmt.Sprintf("%d of %s decided a step (%.1f%%)", c.Decided, count(c.Total, "rule"), c.Percent)
}

// idleRules cites the rules that decided no step.
func idleRules(c *suite.Coverage) (cited []string) {
	for _, rule := range c.Rules {
		if rule.Steps == 0 {
			cited = append(cited, fmt.Sprintf("%s:%d %s", rule.File, rule.Line, brief(rule.Text)))
		}
	}
	return cited
}

// brief puts a rule on a part of one line.
func brief(rule string) string {
	text := []rune(evidence.OneLine(rule))
	longest := longestRule
	if !strings.HasPrefix(rule, "(") {
		longest *= 3 // A setting's key comes first, and what tells it from the others last.
	}
	if len(text) > longest {
		text = append(text[:longest-1], '…')
	}
	return string(text)
}
