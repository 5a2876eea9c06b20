package report

import (
	"cmp"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/testing/rundiff"
)

// Comparison prints each run that changed with its steps that did, then a summary.
func (t *Terminal) Comparison(c *rundiff.Comparison) {
	changed := 0
	for _, run := range c.Runs {
		t.runChange(run)
		if run.Change != rundiff.Detail {
			changed++
		}
		t.line()
	}
	summary := span{green, "No verdict changed"}
	if changed > 0 {
		summary = span{red, count(changed, "specimen") + " changed"}
	}
	t.line(summary, span{plain, "; " + count(c.StepsCompared, "step") + " compared"})
}

func (t *Terminal) runChange(run rundiff.RunChange) {
	place := strings.Join(strings.Fields(string(run.Path+" "+run.Cell+" "+run.Host)), "  ")
	t.line(changeMarks[run.Change], span{bold, " " + cmp.Or(run.Name, "specimen")}, span{dim, "  " + place})
	if run.From != run.To && run.From != "" && run.To != "" {
		t.line(span{plain, "  outcome: " + string(run.From+" -> "+run.To)})
	}
	for _, step := range run.Steps {
		t.stepChange(step)
	}
}

var changeMarks = map[rundiff.Change]span{
	rundiff.Added:   {green, "+"},
	rundiff.Removed: {red, "-"},
	rundiff.Changed: {red, "!"},
	rundiff.Detail:  {dim, "~"},
}

func (t *Terminal) stepChange(c rundiff.StepChange) {
	step := cmp.Or(c.To, c.From)
	verdicts := stepAnswer(step)
	if c.Change == rundiff.Changed {
		verdicts = stepAnswer(c.From) + " -> " + verdicts
	}
	t.line(span{plain, "  "}, changeMarks[c.Change], span{plain, " " + step.ID + "  "}, span{bold, verdicts}, span{plain, "  " + step.Subject})
	if c.From == nil || c.To == nil {
		return
	}
	var formerSubject string
	if c.From.Subject != c.To.Subject {
		formerSubject = c.From.Subject
	}
	for _, cells := range [][]span{
		{{dim, "      was"}, {plain, string(c.From.Refusal)}, {dim, ruleLine(c.From.Rule)}, {plain, formerSubject}},
		{{dim, "      now"}, {plain, string(c.To.Refusal)}, {dim, ruleLine(c.To.Rule)}},
	} {
		line := cells[:1:1]
		for _, cell := range cells[1:] {
			if cell.text != "" {
				line = append(line, span{plain, "  "}, cell)
			}
		}
		if len(line) > 1 {
			t.line(line...)
		}
	}
}

func stepAnswer(step *rundiff.Step) string {
	if step.Prediction != "" {
		return "predicts " + string(step.Prediction)
	}
	return string(step.Verdict)
}
