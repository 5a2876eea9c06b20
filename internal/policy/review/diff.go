// Package review compares policies by what they mean.
package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// maxStates bounds a comparison to a few seconds, and a few hundred MiB.
const maxStates = 1_000_000

// A Change is a set of requests whose verdict changed, by the same two rules.
type Change struct {
	Operation string
	// Example is the simplest of them.
	Example  policy.Subject
	From, To policy.Decision
}

// Widens reports whether the change may allow something new.
func (c Change) Widens() bool { return c.From.Verdict == policy.Deny || c.To.Verdict == policy.Allow }

// A Difference is all that changed from one policy to another.
type Difference struct {
	Changes []Change
	// Doubts say why there may be more. With none, the answer is exact.
	Doubts []string
}

func (d *Difference) doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.Doubts, text) {
		d.Doubts = append(d.Doubts, text)
	}
}

// A question is something that both policies answer.
type question struct {
	name string
	// like is the operation that takes the same kind of subject, and needs are those
	// that must all be allowed.
	like  policy.Operation
	needs []policy.Operation
}

type comparison struct {
	Difference
	old, new *policy.Policy
	budget   policy.Budget
	// classes are shared by the operations that the same rules decide.
	classes map[string]classes
	ids     map[*policy.Rule]int
}

type classes struct {
	subjects []policy.Subject
	exact    bool
}

func newComparison(old, new *policy.Policy) *comparison {
	return &comparison{old: old, new: new, budget: policy.Budget{States: maxStates}, classes: map[string]classes{}, ids: map[*policy.Rule]int{}}
}

// Profiles compares two SBPL profiles that were compiled for the same system.
func Profiles(old, new *policy.Policy) *Difference {
	names := sbpl.Operations()
	for _, rule := range slices.Concat(old.Rules(), new.Rules()) {
		names = append(names, string(rule.Operation))
	}
	slices.Sort(names)
	isParent := map[policy.Operation]bool{}
	for _, name := range names {
		if parent, ok := old.Parent(policy.Operation(name)); ok {
			isParent[parent] = true
		}
	}
	c := newComparison(old, new)
	for _, name := range slices.Compact(names) {
		op := policy.Operation(name)
		isWildcard := isParent[op] && (name == "default" || strings.HasSuffix(name, "*"))
		// The kernel checks no wildcard itself, except process-exec*.
		if !isWildcard || name == "process-exec*" {
			c.compare(question{name, op, []policy.Operation{op}})
		}
	}
	return &c.Difference
}

func (c *comparison) compare(q question) {
	var before, after []*policy.Rule
	for _, op := range q.needs {
		before, after = append(before, c.old.Deciders(op)...), append(after, c.new.Deciders(op)...)
	}
	if slices.EqualFunc(before, after, sameRule) {
		return
	}
	found := c.classesOf(q.like, slices.Concat(before, after))
	if !found.exact {
		c.doubt("%s: the filters are too intricate to search in full", q.name)
	}
	type rules struct{ from, to *policy.Rule }
	var changes, unsure []Change
	seen := map[rules]bool{}
	for i := range found.subjects {
		subject := &found.subjects[i]
		change := Change{q.name, *subject, c.old.DecideAll(q.needs, subject), c.new.DecideAll(q.needs, subject)}
		from, to := change.From, change.To
		if to.Verdict == policy.Allow && to.Rule.Modifiers.NoSandbox && !from.Rule.Modifiers.NoSandbox {
			c.doubt("%s: %s lets a program leave the sandbox", q.name, to.Rule.Text)
		}
		isUnsure := from.Verdict == policy.Unknown || to.Verdict == policy.Unknown
		if isUnsure {
			c.noteUnknown(change)
		}
		switch {
		case from.Verdict == to.Verdict:
		case isUnsure:
			unsure = append(unsure, change)
		case !seen[rules{from.Rule, to.Rule}]:
			seen[rules{from.Rule, to.Rule}], changes = true, append(changes, change)
		}
	}
	// An unsure change is listed only if no sure one has the same pair of rules.
	for _, change := range unsure {
		if key := (rules{change.From.Rule, change.To.Rule}); !seen[key] {
			seen[key], changes = true, append(changes, change)
		}
	}
	c.Changes = append(c.Changes, changes...)
}

func sameRule(a, b *policy.Rule) bool {
	return a.Verdict == b.Verdict && a.Modifiers.NoSandbox == b.Modifiers.NoSandbox && policy.SameFilter(a.Filter, b.Filter)
}

func (c *comparison) classesOf(like policy.Operation, rules []*policy.Rule) classes {
	ids := []byte(like)
	if strings.HasPrefix(string(like), "file-") {
		ids = []byte("file-") // All of these take the same subjects.
	}
	for _, rule := range rules {
		if rule.Filter == nil {
			continue
		}
		if c.ids[rule] == 0 {
			c.ids[rule] = len(c.ids) + 1
		}
		ids = fmt.Append(ids, " ", c.ids[rule])
	}
	found, known := c.classes[string(ids)]
	if !known {
		// No one search may take all that is left.
		share := policy.Budget{States: c.budget.States/2 + 1000}
		had := share.States
		found.subjects, found.exact = c.old.Classes(like, rules, &share)
		c.budget.States = max(c.budget.States-(had-share.States), 0)
		c.classes[string(ids)] = found
	}
	return found
}

// noteUnknown marks the comparison as inexact if a verdict hangs on a filter that cannot
// be evaluated, unless both policies hang on the very same filters.
func (c *comparison) noteUnknown(change Change) {
	before, after := c.old.Doubts(change.From.Operation, &change.Example), c.new.Doubts(change.To.Operation, &change.Example)
	if before.Equal(after) || !before.Opaque() && !after.Opaque() {
		return
	}
	unknown := change.To
	if unknown.Verdict != policy.Unknown {
		unknown = change.From
	}
	c.doubt("%s: %s", change.Operation, unknown.Why)
}
