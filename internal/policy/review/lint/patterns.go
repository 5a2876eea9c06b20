package lint

import (
	"fmt"
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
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
	l.eachPath(func(rule *policy.Rule, at leaf, text policy.Text) {
		if strings.HasPrefix(text.Value+"/", "/dev/") {
			return // Nothing there has a name of the user's choosing.
		}
		if rule.Verdict == policy.Allow && !at.negated && text.Match == policy.Subpath && rule.Operation != widelyOpened && len(trees) < maxTrees {
			trees = append(trees, spelling{op: rule.Operation, path: text.Value})
		}
	})
	left := maxPatterns
	for _, rule := range l.rules {
		for _, at := range leaves(rule) {
			if regex, ok := at.filter.(*policy.Regex); ok && regex.Key == policy.PathKey && rule.Verdict == policy.Deny && !at.narrowed && left > 0 {
				left--
				l.checkDeniedPattern(rule, regex, trees)
			}
		}
	}
}

func (l *linter) checkDeniedPattern(rule *policy.Rule, regex *policy.Regex, trees []spelling) {
	const op = "file-read-data"
	alone := policy.New(policy.Vocabulary{
		Parent:  func(policy.Operation) (policy.Operation, bool) { return "", false },
		Builtin: func(policy.Operation) (policy.Verdict, bool) { return policy.Deny, false },
	}, []*policy.Rule{{Verdict: policy.Allow, Operation: op, Filter: regex}}, policy.Options{})
	matches := func(name string) bool { return alone.Decide(op, &policy.Subject{Path: name}).Verdict == policy.Allow }
	examples, _ := alone.Examples(op, patternStates)
	for _, tree := range trees {
		// A tree that lies wholly inside the deny is an exception to it.
		if !l.within(tree.op, rule.Operation) || matches(path.Join(tree.path, unremarkable)) {
			continue
		}
		for _, example := range examples {
			name := path.Join(tree.path, example.Path)
			if decision := l.decide(tree.op, name); matches(name) && decision.Verdict == policy.Allow && decision.Rule.Operation == tree.op {
				l.report(rule, regex.Pattern, overridden(rule, decision.Rule, sbpl.Quote(name)))
			}
		}
	}
}

// overridden says that an allow takes from a deny what is described.
func overridden(deny, allow *policy.Rule, what string) diag.Diagnostic {
	if allow.Operation == deny.Operation {
		return finding(shadowedRule, fmt.Sprintf("%s is not denied: the later %s decides", what, cite(allow)), "move the deny below the allow")
	}
	return finding(wildcardBeaten,
		fmt.Sprintf("%s is still allowed on %s: %s beats a rule for the wider %s, in either order", allow.Operation, what, cite(allow), deny.Operation),
		fmt.Sprintf("name %s in the deny too, and put it below the allow", allow.Operation))
}
