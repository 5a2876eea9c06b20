package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// A deadPath is a filter in a rule that does not match the paths that it names.
type deadPath struct {
	*flaw
	policy.Leaf
	rule *policy.Rule
	// leftOpen is set if the policy allows something that it would deny but for the flaw.
	leftOpen bool
}

// protects reports whether matching a leaf makes for less access, as in a deny or in the require-not of an allow.
func protects(rule *policy.Rule, leaf policy.Leaf) bool {
	return (rule.Verdict == policy.Allow) == leaf.Negated
}

// deadPaths examines the leaves that are wanted.
func (s *speller) deadPaths(rules []*policy.Rule, wanted func(*policy.Rule, policy.Leaf) bool) (dead []*deadPath) {
	for _, rule := range rules {
		for _, leaf := range policy.Leaves(rule.Filter) {
			// A path where none belongs is for misfitFilters to report.
			if !wanted(rule, leaf) || protects(rule, leaf) && !fits(leaf.Filter, rule.Operation) {
				continue
			}
			var found *flaw
			if text, ok := pathOf(leaf); ok {
				found = s.textFlaw(text, !namesLinkItself(rule, leaf))
			} else if regex, ok := leaf.Filter.(*policy.Regex); ok && regex.Key == policy.PathKey && protects(rule, leaf) {
				found = s.regexFlaw(regex, !namesLinkItself(rule, leaf))
			}
			if found != nil {
				s.suitToRule(found, rule, leaf)
				dead = append(dead, &deadPath{flaw: found, Leaf: leaf, rule: rule})
			}
		}
	}
	return dead
}

// namesLinkItself reports whether a leaf has a use if its path ends at a link:
// passing through one needs its metadata, and replacing one is a write.
func namesLinkItself(rule *policy.Rule, leaf policy.Leaf) bool {
	if slices.Contains([]policy.Operation{"file-read-metadata", "file-test-existence", "file-write-unlink", "file-write-create"}, rule.Operation) {
		return true
	}
	text, isText := pathOf(leaf)
	return isText && text.Match == policy.Literal && !protects(rule, leaf) && (rule.Operation == "file-read*" || rule.Operation == "file*")
}

func (l *linter) checkPaths(place Place) {
	dead := newSpeller(place).deadPaths(l.rules, func(*policy.Rule, policy.Leaf) bool { return true })
	markOpen(l.model, slices.DeleteFunc(slices.Clone(dead), func(d *deadPath) bool { return !protects(d.rule, d.Leaf) }))
	type grant struct {
		op   policy.Operation
		path string
	}
	granted := map[grant]bool{}
	for _, rule := range l.rules {
		for _, leaf := range policy.Leaves(rule.Filter) {
			if text, ok := pathOf(leaf); ok && !protects(rule, leaf) {
				granted[grant{rule.Operation, strings.TrimSuffix(text.Value, "/")}] = true
			}
		}
	}
	for _, d := range dead {
		l.flawed[d.rule.Pos] = true
		// Another name for a file does no harm where the policy also has the kernel's name for it.
		harmless := d.isAlias && !d.leftOpen
		switch twin, _ := d.meant.(policy.Text); {
		case d.code == sbpl.DoubtfulRegex: // The compiler has warned of it.
		case protects(d.rule, d.Leaf):
			if !harmless {
				l.reportAll([]mistake{d.mistake(diag.Error)})
			}
		case harmless && granted[grant{d.rule.Operation, twin.Value}]:
		case harmless && !d.Negated && l.allows(d.rule.Operation, sample(twin)):
		default:
			l.reportAll([]mistake{d.mistake(diag.Warning)})
		}
	}
}

func (d *deadPath) mistake(severity diag.Severity) mistake {
	var text string
	var written syntax.Expr
	switch f := d.Filter.(type) {
	case policy.Text:
		text, written = f.Value, syntax.String(f.Value)
	case *policy.Regex:
		text, written = f.Pattern, syntax.Pattern(f.Pattern)
	}
	effect := "grants"
	if protects(d.rule, d.Leaf) {
		effect = "protects"
	}
	f := finding(d.code, fmt.Sprintf("%s %s, so it %s nothing", written, d.why, effect), d.hint)
	f.Severity = severity
	return mistake{d.rule, text, f}
}
