package lint

import (
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// stateBudget bounds the automata. What it does not suffice to prove goes unreported.
const stateBudget = 200_000

// checkDeadRules finds rules that can never decide. One that loses only to rules of
// the same verdict is left alone: fragments overlap, and no verdict is a surprise.
func (l *linter) checkDeadRules() {
	dead := l.model.Overshadowed(stateBudget)
	for _, rule := range l.rules {
		stronger, isDead := dead[rule]
		if !isDead || circumstantial(rule) || slices.ContainsFunc(stronger, circumstantial) {
			continue
		}
		if i := slices.IndexFunc(stronger, func(other *policy.Rule) bool { return other.Verdict != rule.Verdict && !revokes(other, rule) }); i >= 0 {
			l.report(rule, "", finding(shadowedRule,
				"the rule can never decide: it is shadowed by the later "+cite(stronger[i]), "move it below that rule, or remove it"))
		} else if len(stronger) == 0 && !l.flawed[rule.Pos] && !slices.ContainsFunc(leaves(rule), beyondPaths) {
			l.report(rule, "", finding(neverMatches,
				fmt.Sprintf("the rule can never decide: its filter matches nothing that %s is done to", rule.Operation),
				"look for a require-all of filters that exclude each other"))
		}
	}
}

// revokes reports whether a later file names just what an earlier one did, which is
// how a fragment takes back a rule of the base that it shares with others.
func revokes(later, rule *policy.Rule) bool {
	if later.Pos.File == rule.Pos.File || rule.Filter == nil {
		return false
	}
	named := map[string]bool{}
	for _, at := range leaves(later) {
		named[at.filter.String()] = true
	}
	return !slices.ContainsFunc(leaves(rule), func(at leaf) bool { return !named[at.filter.String()] })
}

// circumstantial reports whether a rule may match otherwise in another process.
func circumstantial(rule *policy.Rule) bool {
	return slices.ContainsFunc(leaves(rule), func(at leaf) bool {
		switch at.filter.(type) {
		case policy.Fixed, policy.Opaque:
			return true
		default:
			return false
		}
	})
}

// beyondPaths reports whether a leaf tests what the model's subjects may lack, such
// as the class of an extension, or is a regex that the compiler has warned of.
func beyondPaths(at leaf) bool {
	switch f := at.filter.(type) {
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
