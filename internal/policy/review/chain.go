package review

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A chain is the rules that can decide one operation in one policy, strongest first.
// The last always matches.
type chain struct {
	operation policy.Operation
	links     []link
}

type link struct {
	rule *policy.Rule
	// matches is when its filter does, decides is when no stronger rule's does too, and allows is its verdict.
	matches, decides, allows formula
}

func (c *Comparer) chainOf(p *policy.Policy, op policy.Operation) chain {
	ch, unmatched := chain{operation: op}, always
	for _, rule := range p.Deciders(op) {
		matches, known := c.filters[rule]
		if !known {
			matches = c.translate(rule.Filter)
			c.filters[rule] = matches
		}
		allows := truth(rule.Verdict == policy.Allow)
		if rule.Verdict == policy.Unknown {
			allows = c.translate(policy.Gate{Variable: unknownVerdict, Test: policy.Text{Key: policy.GateKey, Match: policy.Prefix}})
		}
		ch.links = append(ch.links, link{rule, matches, c.and(unmatched, matches), allows})
		if unmatched = c.and(unmatched, -matches); matches == always {
			break
		}
	}
	return ch
}

// shape is equal for chains with the same filters and verdicts.
func (ch chain) shape() (shape []formula) {
	for _, l := range ch.links {
		shape = append(shape, l.matches, l.allows)
	}
	return shape
}

// unknownVerdict is the variable for whether the system allows an operation, where that is not known.
const unknownVerdict = "unknown verdict"

// allowed is when a chain allows, by a rule that passes the test.
func (c *Comparer) allowed(ch chain, counts func(*policy.Rule) bool) formula {
	// A run of rules with one verdict is taken as one, which keeps the formula shallow.
	result, verdict := never, never
	var run []formula
	flush := func() {
		switch matches := c.or(run...); verdict {
		case always:
			result = c.or(matches, result)
		case never:
			result = c.and(-matches, result)
		default:
			result = verdict // Only a last rule has no known verdict.
		}
	}
	for _, l := range slices.Backward(ch.links) {
		if allows := c.and(l.allows, truth(counts(l.rule))); allows != verdict {
			flush()
			run, verdict = nil, allows
		}
		run = append(run, l.matches)
	}
	flush()
	return result
}

func anyRule(*policy.Rule) bool { return true }

// decision returns the rule that decides for a witness, and the formula for when it does. If several
// operations are needed, it is the rule that [policy.Policy.DecideAll] would give.
func (c *Comparer) decision(chains []chain, w *witness) (decision policy.Decision, when formula) {
	evaluate := c.evaluation(w)
	for i, ch := range chains {
		l := ch.links[slices.IndexFunc(ch.links, func(l link) bool { return evaluate(l.matches) == always })]
		denies := evaluate(l.allows) == never
		if i == 0 || denies || l.rule.Pos.Line != 0 {
			decision, when = policy.Decision{Verdict: l.rule.Verdict, Rule: l.rule, Operation: ch.operation}, l.decides
		}
		if denies {
			break
		}
	}
	return decision, when
}

// A clause is one of the filters that a rule lists, with the rule's verdict.
type clause struct{ matches, allows formula }

func (c *Comparer) clauses(ch chain) (clauses []clause) {
	var add func(matches, allows formula)
	add = func(matches, allows formula) {
		if parts := c.nodes[matches.plain()].parts; matches < 0 && len(parts) > 0 {
			for _, part := range parts {
				add(-part, allows)
			}
		} else {
			clauses = append(clauses, clause{matches, allows})
		}
	}
	for _, l := range ch.links {
		add(l.matches, l.allows)
	}
	c.steps += 20 * len(clauses)
	return clauses
}

// edits returns formulas of which one holds wherever two chains decide differently. The search
// takes one at a time, which rules out most other filters at once.
func (c *Comparer) edits(old, new chain) (edits []formula) {
	before, after := c.clauses(old), c.clauses(new)
	var shared [2][]clause
	for i, pair := range [...][2][]clause{{after, before}, {before, after}} {
		inOther := map[clause]bool{}
		for _, other := range pair[1] {
			inOther[other] = true
		}
		for _, own := range pair[0] {
			if inOther[own] {
				shared[i] = append(shared[i], own)
			} else {
				edits = append(edits, own.matches)
			}
		}
	}
	// What is left differs only in order. Where the two start or end alike, nothing has moved.
	a, b := shared[0], shared[1]
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	for _, moved := range slices.Concat(a, b) {
		edits = append(edits, moved.matches)
	}
	if slices.Contains(edits, always) {
		// The last rule has changed, which matters only where no rule that both have matches.
		var stronger []formula
		for _, own := range shared[0] {
			stronger = append(stronger, own.matches)
		}
		edits = slices.DeleteFunc(edits, func(edit formula) bool { return edit == always })
		edits = append(edits, -c.or(stronger...))
	}
	slices.Sort(edits)
	return slices.Compact(edits)
}
