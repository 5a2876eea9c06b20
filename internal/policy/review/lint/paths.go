package lint

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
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

// DeadDenies finds the denies that protect nothing, less those that a comment silences. One is an
// error if the policy as a whole leaves open what it plainly means. It is a warning if it has a
// template's marker, whose meaning is not known, or if there is nothing to read. The errors come first.
func DeadDenies(profile *sbpl.Profile, place Place) []diag.Diagnostic {
	s := newSpeller(place)
	dead := s.deadPaths(profile.Policy.Rules(), protects)
	if len(dead) == 0 {
		return nil
	}
	markOpen(profile.Policy, dead)
	l := &linter{files: readFiles(profile), seen: map[findingKey]bool{}, groups: map[cause]*group{}}
	for _, d := range dead {
		if d.leftOpen && !s.hasNothingToRead(d) {
			l.reportDeadPath(d, diag.Error)
		}
	}
	for _, d := range dead {
		if d.meant == nil || d.leftOpen && s.hasNothingToRead(d) {
			l.reportDeadPath(d, diag.Warning)
		}
	}
	l.describeGroups()
	return l.findings
}

// hasNothingToRead reports whether a deny of reading goes through a link to where not even the directory
// above exists. Such a rule is for another machine, on which the link may lead elsewhere or be none.
func (s *speller) hasNothingToRead(d *deadPath) bool {
	twin, isText := d.meant.(policy.Text)
	if !isText || d.code != symlinkedPath || !strings.HasPrefix(string(d.rule.Operation), "file-read") {
		return false
	}
	_, _, err := s.Lookup(path.Dir(twin.Value))
	return errors.Is(err, fs.ErrNotExist)
}

// deadPaths examines the leaves that are wanted, in the rules that the author can change.
func (s *speller) deadPaths(rules []*policy.Rule, wanted func(*policy.Rule, policy.Leaf) bool) (dead []*deadPath) {
	for _, rule := range rules {
		if sbpl.IsStandIn(rule.Pos.File) {
			continue
		}
		for _, leaf := range policy.Leaves(rule.Filter) {
			if !wanted(rule, leaf) {
				continue
			}
			var found *flaw
			if text, ok := pathOf(leaf); ok {
				found = s.textFlaw(text, !namesLinkItself(rule, leaf))
			} else if regex, ok := leaf.Filter.(*policy.Regex); ok && regex.Key == policy.PathKey && protects(rule, leaf) {
				found = s.regexFlaw(regex, !namesLinkItself(rule, leaf))
			}
			if found != nil {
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
				l.reportDeadPath(d, diag.Error)
			}
		case harmless && granted[grant{d.rule.Operation, twin.Value}]:
		case harmless && !d.Negated && l.allows(d.rule.Operation, sample(twin)):
		default:
			l.reportDeadPath(d, diag.Warning)
		}
	}
}

func (l *linter) reportDeadPath(d *deadPath, severity diag.Severity) {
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
	l.report(d.rule, text, f)
}
