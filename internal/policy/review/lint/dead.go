package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// stateBudget bounds the automata. What it does not suffice to prove goes unreported.
const stateBudget = 200_000

// checkDeadRules finds rules that can never decide. One that loses only to rules of
// the same verdict is left alone: fragments overlap, and no verdict is a surprise.
func (l *linter) checkDeadRules() {
	dead := l.model.Overshadowed(stateBudget)
	for _, rule := range l.rules {
		stronger, isDead := dead[rule]
		if !isDead || dependsOnProcess(rule) || slices.ContainsFunc(stronger, dependsOnProcess) {
			continue
		}
		l.reportShadowed(rule, stronger)
		if len(stronger) == 0 && !l.flawed[rule.Pos] && !slices.ContainsFunc(policy.Leaves(rule.Filter), beyondPaths) {
			l.report(rule, "", finding(neverMatches,
				fmt.Sprintf("the rule can never decide: its filter matches nothing that %s is done to", rule.Operation),
				"look for a require-all of filters that exclude each other"))
		}
	}
}

// reportShadowed blames the first of the rules that overshadow a rule and contradict it, if there is one.
func (l *linter) reportShadowed(rule *policy.Rule, stronger []*policy.Rule) {
	contradicts := func(other *policy.Rule) bool {
		return other.Verdict != rule.Verdict && !needsEntitlement(other.Filter) && !l.revokes(other, rule, rule.Filter)
	}
	if i := slices.IndexFunc(stronger, contradicts); i >= 0 {
		l.blame(stronger[i].Pos, rule, "", finding(shadowedRule,
			"the rule can never decide: it is shadowed by the later "+cite(stronger[i]), "move it below that rule, or remove it"), remedy{})
	}
}

// needsEntitlement reports whether a filter matches only for an entitled process. A rule with
// such a filter makes an exception on purpose, and leaves the earlier rule to everyone else.
func needsEntitlement(filter policy.Filter) bool {
	switch filter := filter.(type) {
	case policy.Fixed:
		return strings.HasPrefix(filter.Text, "(require-entitlement ")
	case policy.All:
		return slices.ContainsFunc(filter, needsEntitlement)
	case policy.Any:
		return len(filter) > 0 && !slices.ContainsFunc(filter, func(part policy.Filter) bool { return !needsEntitlement(part) })
	}
	return false
}

// revokes reports whether a later file names just what an earlier one did, which is
// how a fragment takes back a rule of the base that it shares with others.
func (l *linter) revokes(later, rule *policy.Rule, filter policy.Filter) bool {
	if later.Pos.File == rule.Pos.File || filter == nil {
		return false
	}
	named := l.namesIn(later)
	return !slices.ContainsFunc(policy.Leaves(filter), func(leaf policy.Leaf) bool { return !named[written(leaf.Filter)] })
}

func written(filter policy.Filter) string {
	return string(syntax.Printer{KeepFixed: true}.Filter(filter))
}

// namesIn returns a rule's leaves as they are written, and the bare paths and patterns among them.
func (l *linter) namesIn(rule *policy.Rule) map[string]bool {
	if l.names[rule] == nil {
		l.names[rule] = map[string]bool{}
		for _, leaf := range policy.Leaves(rule.Filter) {
			l.names[rule][written(leaf.Filter)], l.names[rule][argument(leaf.Filter)] = true, true
		}
	}
	return l.names[rule]
}

// dependsOnProcess reports whether a rule tests an entitlement, an extension or the like,
// and so may match differently for another process.
func dependsOnProcess(rule *policy.Rule) bool {
	return slices.ContainsFunc(policy.Leaves(rule.Filter), func(leaf policy.Leaf) bool {
		switch leaf.Filter.(type) {
		case policy.Fixed, policy.Opaque, policy.Own, policy.Finding:
			return true
		}
		return false
	})
}

// beyondPaths reports whether a leaf tests what the model's subjects may lack, such
// as the class of an extension, or is a regex that the compiler has warned of.
func beyondPaths(leaf policy.Leaf) bool {
	switch f := leaf.Filter.(type) {
	case policy.Text:
		return f.Key != policy.PathKey
	case *policy.Regex:
		return f.Key != policy.PathKey || f.NeverMatches()
	case policy.VnodeIs:
		return false
	default:
		return true
	}
}
