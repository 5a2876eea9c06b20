package suite

import (
	"cmp"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Coverage tells which written rules decided a step of any specimen.
type Coverage struct {
	Decided int     `json:"decided"`
	Total   int     `json:"total"`
	Percent float64 `json:"percent"`
	// Rules are in the order of their files and lines.
	Rules []*CoveredRule `json:"rules"`

	index map[ruleKey]*CoveredRule
}

// A CoveredRule counts the steps that a rule decided.
type CoveredRule struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Text  string `json:"text"`
	Steps int    `json:"steps"`
}

type ruleKey struct {
	file, text string
	line       int
}

// CoverageOf is the coverage of some runs, whose details must have been kept.
func CoverageOf(runs []*Run) *Coverage {
	coverage := &Coverage{Rules: []*CoveredRule{}, index: map[ruleKey]*CoveredRule{}}
	for _, run := range runs {
		coverage.add(run)
	}
	coverage.finish()
	return coverage
}

func (c *Coverage) add(run *Run) {
	for _, rule := range run.Evidence().Rules {
		c.entry(run, rule)
	}
	steps := run.Evidence().Steps
	for i := range steps {
		// A step that proves nothing tests no rule.
		step := &steps[i]
		if !step.Verdict.Definite() && !step.IsAnsweredQuery() {
			continue
		}
		if entry := c.entry(run, step.DecidingRule()); entry != nil {
			entry.Steps++
		}
	}
}

// entry is nil for a rule that the user did not write.
func (c *Coverage) entry(run *Run, rule *evidence.Rule) *CoveredRule {
	if rule == nil || rule.Line == nil || sbpl.IsStandIn(string(rule.File)) {
		return nil
	}
	key := ruleKey{file: string(rule.File), line: int(*rule.Line)}
	// Several of a profile's rules may share a line. The text of a pledge's rule varies with the step, so only its line counts.
	if run.Evidence().PolicyFormat != "pledge" {
		key.text = string(rule.Text)
	}
	if c.index[key] == nil {
		c.index[key] = &CoveredRule{File: key.file, Line: key.line, Text: run.Evidence().WithoutScratch(string(rule.Text))}
		c.Rules = append(c.Rules, c.index[key])
	}
	return c.index[key]
}

func (c *Coverage) finish() {
	slices.SortStableFunc(c.Rules, func(a, b *CoveredRule) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	for _, rule := range c.Rules {
		c.Decided += min(rule.Steps, 1)
	}
	if c.Total = len(c.Rules); c.Total > 0 {
		c.Percent = 100 * float64(c.Decided) / float64(c.Total)
	}
}
