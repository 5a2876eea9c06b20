package lint

import (
	"cmp"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// checkOverriddenDenies finds a deny from which an allow takes a whole path, pattern or address.
// It is the part of checkProtections and checkDeadRules that is cheap enough for a program's start.
func (l *linter) checkOverriddenDenies() {
	var allowed []policy.Operation
	// An allow beats a deny of its own operation only if it comes later, and has a filter.
	lastFiltered, order := map[policy.Operation]int{}, make(map[*policy.Rule]int, len(l.model.Rules()))
	for i, rule := range l.model.Rules() {
		order[rule] = i
		if rule.Verdict != policy.Allow || rule.Operation == widelyOpened {
			continue
		}
		if !slices.Contains(allowed, rule.Operation) {
			allowed = append(allowed, rule.Operation)
		}
		if rule.Filter != nil {
			lastFiltered[rule.Operation] = i
		}
	}
	patterns := newPatternSearch(l, 0)
	var addressed []policy.Operation
	for _, rule := range l.rules {
		if rule.Verdict != policy.Deny || rule.Filter == nil {
			continue
		}
		for _, op := range allowed {
			if op == rule.Operation && lastFiltered[op] < order[rule] || !l.within(op, rule.Operation) {
				continue
			}
			if op == rule.Operation && testsOnlyAddresses(rule) && !slices.Contains(addressed, op) {
				addressed = append(addressed, op)
			}
			for _, g := range guardsOf(rule) {
				text, isText := g.leaf.(policy.Text)
				name := cmp.Or(policy.Start(g.leaf), "/") + unremarkable
				if isText {
					name = sample(text)
				}
				decision := l.decide(op, name)
				beats := decision.Verdict == policy.Allow && decision.Rule.Operation == op && (op != rule.Operation || order[decision.Rule] > order[rule])
				switch {
				// An app's grant is in the same text as the deny that it takes back by name.
				case !beats, l.isException(decision.Rule, g):
				case !isText:
					patterns.check(g, op)
				case l.model.Matches(g.condition, l.subject(rule.Operation, name)):
					l.reportReopened(g, op, decision.Rule, syntax.Filter(text))
				}
			}
		}
	}
	for _, op := range addressed {
		rules := slices.DeleteFunc(slices.Clone(l.rules), func(r *policy.Rule) bool { return r.Operation != op || !testsOnlyAddresses(r) })
		dead := l.model.WithRules(rules).Overshadowed(openStates)
		for _, rule := range rules {
			// An allow of the very same address takes the deny back on purpose.
			isSame := func(allow *policy.Rule) bool { return written(allow.Filter) == written(rule.Filter) }
			if rule.Verdict == policy.Deny && !slices.ContainsFunc(dead[rule], isSame) {
				l.reportShadowed(rule, dead[rule])
			}
		}
	}
}

func testsOnlyAddresses(rule *policy.Rule) bool {
	return rule.Filter != nil && !slices.ContainsFunc(policy.Leaves(rule.Filter), func(leaf policy.Leaf) bool {
		_, isAddress := leaf.Filter.(policy.Address)
		return !isAddress
	})
}
