// Package rundiff finds what changed between two envelopes of "run" or "test".
package rundiff

import (
	"cmp"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// A Change says how a run or a step differs.
type Change string

// A Detail leaves every verdict as it was. The other changes are differences.
const (
	Added   Change = "added"
	Removed Change = "removed"
	Changed Change = "changed"
	Detail  Change = "detail"
)

// Different is the outcome of a comparison that found a difference.
const Different envelope.Outcome = "different"

// A Comparison is the data of a "diff" of envelopes. It lists only what changed.
type Comparison struct {
	StepsCompared int         `json:"steps_compared"`
	Runs          []RunChange `json:"runs"`
}

// A RunChange is a specimen, in one cell and on one host, that changed.
type RunChange struct {
	Change Change        `json:"change"`
	Name   string        `json:"name"`
	Path   envelope.Text `json:"path"`
	Cell   envelope.Text `json:"cell"`
	Host   envelope.Text `json:"host"`
	// From and To are the outcomes.
	From  envelope.Text `json:"from"`
	To    envelope.Text `json:"to"`
	Steps []StepChange  `json:"steps"`
}

// Runs compares what two envelopes hold. The error says that they differ.
func Runs(before, after []Run) (*Comparison, error) {
	type key struct {
		specimen string
		cell     envelope.Text
		host     string
	}
	pairs := match(before, after,
		func(r *Run) key { return key{r.Path + "\x00" + r.Name, r.Cell, r.Host} },
		// Another checkout has other paths, and another machine has another name.
		func(r *Run) key { return key{r.Name, r.Cell, r.Host} },
		func(r *Run) key { return key{r.Name, r.Cell, ""} },
	)
	if len(before) == 1 && len(after) == 1 {
		pairs = []pair[Run]{{&before[0], &after[0]}}
	}
	c := &Comparison{Runs: []RunChange{}}
	for _, p := range pairs {
		c.add(p.before, p.after)
	}
	if slices.ContainsFunc(c.Runs, func(r RunChange) bool { return r.Change != Detail }) {
		return c, Different.Errorf("the verdicts differ")
	}
	return c, nil
}

func (c *Comparison) add(before, after *Run) {
	run := cmp.Or(after, before)
	change := RunChange{Name: run.Name, Path: envelope.Text(run.Path), Cell: run.Cell, Host: envelope.Text(run.Host), Steps: []StepChange{}}
	switch {
	case before == nil:
		change.Change, change.To = Added, envelope.Text(after.Result.Outcome)
	case after == nil:
		change.Change, change.From = Removed, envelope.Text(before.Result.Outcome)
	default:
		change.From, change.To = envelope.Text(before.Result.Outcome), envelope.Text(after.Result.Outcome)
		changes, compared := compareSteps(before.Evidence(), after.Evidence())
		c.StepsCompared += compared
		change.Steps = envelope.List(changes)
		switch {
		case completion(change.From) != completion(change.To), slices.ContainsFunc(changes, func(s StepChange) bool { return s.Change != Detail }):
			change.Change = Changed
		case len(changes) > 0, change.From != change.To:
			change.Change = Detail
		default:
			return
		}
	}
	c.Runs = append(c.Runs, change)
}

// completion leaves expectations aside: editing one changes no verdict.
func completion(outcome envelope.Text) envelope.Outcome {
	if envelope.Outcome(outcome) == envelope.ExpectationFailed {
		return envelope.OK
	}
	return envelope.Outcome(outcome)
}
