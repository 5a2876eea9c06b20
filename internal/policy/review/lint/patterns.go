package lint

import (
	"fmt"
	"path"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// These bound the pairs of a denied pattern and an allowed tree that are tried.
const (
	maxPatterns   = 100
	maxTrees      = 200
	patternStates = 2000
)

// checkDeniedPatterns finds a deny of names such as .env that a broad allow undoes
// within its tree, though it holds elsewhere.
func (l *linter) checkDeniedPatterns() {
	var trees []spelling
	for _, use := range l.paths {
		allowsTree := use.rule.Verdict == policy.Allow && !use.Negated && use.text.Match == policy.Subpath
		// Nothing in /dev has a name of the user's choosing.
		if allowsTree && !policy.Within(use.text.Value, "/dev") && use.rule.Operation != widelyOpened && len(trees) < maxTrees {
			trees = append(trees, spelling{op: use.rule.Operation, path: use.text.Value})
		}
	}
	left := maxPatterns
	for _, rule := range l.rules {
		for _, leaf := range policy.Leaves(rule.Filter) {
			regex, isRegex := leaf.Filter.(*policy.Regex)
			deniesOutright := rule.Verdict == policy.Deny && !leaf.Narrowed
			if isRegex && regex.Key == policy.PathKey && deniesOutright && left > 0 {
				left--
				l.checkDeniedPattern(rule, regex, trees)
			}
		}
	}
}

func (l *linter) checkDeniedPattern(rule *policy.Rule, regex *policy.Regex, trees []spelling) {
	const op = "file-read-data"
	alone := sbpl.Model([]*policy.Rule{{Verdict: policy.Allow, Operation: op, Filter: regex}}, "")
	matches := func(name string) bool { return alone.Decide(op, &policy.Subject{Path: name}).Verdict == policy.Allow }
	examples, _ := alone.Classes(op, alone.Rules(), &policy.Budget{States: patternStates})
	for _, tree := range trees {
		// A tree that lies wholly inside the deny is an exception to it.
		if !l.within(tree.op, rule.Operation) || matches(path.Join(tree.path, unremarkable)) {
			continue
		}
		for _, example := range examples {
			name := path.Join(tree.path, example.Path)
			if decision := l.decide(tree.op, name); matches(name) && decision.Verdict == policy.Allow && decision.Rule.Operation == tree.op {
				l.report(rule, regex.Pattern, overridden(rule, decision.Rule, syntax.String(name)))
			}
		}
	}
}

// overridden says that an allow takes from a deny what is described.
func overridden(deny, allow *policy.Rule, what syntax.Expr) diag.Diagnostic {
	if allow.Operation == deny.Operation {
		return finding(shadowedRule, fmt.Sprintf("%s is not denied: the later %s decides", what, cite(allow)), "move the deny below the allow")
	}
	return finding(wildcardBeaten,
		fmt.Sprintf("%s is still allowed on %s: %s beats a rule for the wider %s, in either order", allow.Operation, what, cite(allow), deny.Operation),
		fmt.Sprintf("name %s in the deny too, and put it below the allow", allow.Operation))
}
