// Package review compares policies by what they mean.
//
// Each policy's answer to an operation becomes a formula whose leaves are its filters. What the
// model does not evaluate, such as an extension, is a variable that both policies share. A solver
// finds requests on which the formulas differ, and each is widened to the region around it.
package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Change is a region of requests whose verdict changed, by the same two rules.
type Change struct {
	Operation string
	Region
	From, To policy.Decision
}

// Widens reports whether the change may allow something new.
func (c Change) Widens() bool { return c.From.Verdict == policy.Deny || c.To.Verdict == policy.Allow }

// A Difference is all that changed from one policy to another.
type Difference struct {
	// Changes has new access first, and the most dangerous first within that.
	Changes []Change
	// Doubts say why there may be more. With none, the answer is exact.
	Doubts []string
	// Assumed names the values that the answer rests on, and that the user did not give.
	Assumed []string
}

// Doubt notes a reason why there may be more changes.
func (d *Difference) Doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.Doubts, text) {
		d.Doubts = append(d.Doubts, text)
	}
}

// A Comparer compares pairs of policies for one system within one budget. What it has worked
// out for one pair serves the next, so the cases of two profiles cost little more than one.
type Comparer struct {
	solver
	answers map[string]answer

	// The rest is about the present pair.
	old, new *policy.Policy
	filters  map[*policy.Rule]formula
	found    *Difference
}

// NewComparer returns a Comparer with its whole budget.
func NewComparer() *Comparer { return &Comparer{solver: newSolver(), answers: map[string]answer{}} }

// Spend takes other work from the budget, in steps of the solver, and reports whether any is left.
func (c *Comparer) Spend(steps int) bool {
	c.steps += steps
	return !c.spent()
}

func (c *Comparer) turnTo(old, new *policy.Policy) {
	c.old, c.new, c.model, c.filters = old, new, old, map[*policy.Rule]formula{}
}

// A question is something that both policies answer.
type question struct {
	name string
	// like is the operation that takes the same kind of subject, and needs are those
	// that must all be allowed.
	like  policy.Operation
	needs []policy.Operation
	// about, if set, limits the subjects.
	about policy.Filter
}

// An answer is shared by the questions that the same filters and verdicts decide.
type answer struct {
	regions []witnessed
	exact   bool
}

// Profiles compares two models in SBPL's operations that were compiled for the same system.
func Profiles(old, new *policy.Policy) *Difference { return NewComparer().Profiles(old, new) }

// Profiles is [Profiles] within the Comparer's budget.
func (c *Comparer) Profiles(old, new *policy.Policy) *Difference {
	c.turnTo(old, new)
	c.found = &Difference{}
	names := slices.Clone(checked())
	for _, rule := range slices.Concat(old.Rules(), new.Rules()) {
		if !isWildcard(rule.Operation) {
			names = append(names, rule.Operation)
		}
	}
	slices.Sort(names)
	for _, op := range slices.Compact(names) {
		c.compare(question{name: string(op), like: op, needs: []policy.Operation{op}})
	}
	Sort(c.found.Changes)
	return c.found
}

func (c *Comparer) compare(q question) {
	c.like = kindOf(q.like)
	var before, after []chain
	var key strings.Builder
	fmt.Fprint(&key, c.like, c.translate(q.about))
	for _, op := range q.needs {
		old, new := c.chainOf(c.old, op), c.chainOf(c.new, op)
		before, after = append(before, old), append(after, new)
		fmt.Fprint(&key, old.shape(), new.shape())
		c.compareModifiers(q.name, old, new)
	}
	found, known := c.answers[key.String()]
	if !known {
		c.gaveUp = false
		found.regions = c.changedRegions(before, after, c.translate(q.about))
		found.exact = !c.gaveUp
		c.answers[key.String()], c.words = found, c.words+key.Len()/8
	}
	if !found.exact {
		c.found.Doubt(tooIntricate, q.name)
	}
	for _, r := range found.regions {
		from, _ := c.decision(before, r.witness)
		to, _ := c.decision(after, r.witness)
		c.found.Changes, c.words = append(c.found.Changes, Change{q.name, r.Region, from, to}), c.words+wordsPerChange
	}
}

const (
	tooIntricate   = "%s: the filters are too intricate to search in full"
	wordsPerChange = 100
)

// compareModifiers doubts the answer if an allow now gives more than its verdict says.
func (c *Comparer) compareModifiers(name string, old, new chain) {
	c.gaveUp = false
	leaves := func(rule *policy.Rule) bool { return rule.Modifiers.NoSandbox }
	if w := c.solve(c.and(c.allowed(new, leaves), -c.allowed(old, leaves))); w != nil {
		to, _ := c.decision([]chain{new}, w)
		c.found.Doubt("%s: %s lets a program leave the sandbox", name, to.Rule.Text)
	}
	for _, l := range old.links {
		if l.rule.Modifiers.MessageFilter == "" {
			continue
		}
		differs := func(rule *policy.Rule) bool { return rule.Modifiers.MessageFilter != l.rule.Modifiers.MessageFilter }
		if c.solve(c.and(l.decides, l.allows, c.allowed(new, differs))) != nil {
			c.found.Doubt("%s: the message filter of %s has changed, and the model cannot evaluate one", name, l.rule.Text)
		}
	}
	if c.gaveUp {
		c.found.Doubt(tooIntricate, name)
	}
}
