package lint

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A mistake is a finding that has not been reported yet.
type mistake struct {
	rule *policy.Rule
	// about is as for [linter.report].
	about   string
	finding diag.Diagnostic
}

// DeadDenies finds the denies that protect nothing, less those that a comment silences. One is an
// error if the policy as a whole leaves open what it plainly means, and no author can have wanted
// that. It is a warning if it may be meant, as when an allow overrides it. The errors come first.
//
// sandwitness-exec calls it at each start, so every search begins with a cheap test that a sound rule passes.
func DeadDenies(profile *sbpl.Profile, place Place) []diag.Diagnostic {
	l := lintDenies(profile, place)
	l.checkOverriddenDenies()
	l.checkLoopbackDenies()
	l.describeGroups()
	return l.findings
}

// MistakenDenies is [DeadDenies] without the slow search for denies that an allow overrides. It has every error.
func MistakenDenies(profile *sbpl.Profile, place Place) []diag.Diagnostic {
	l := lintDenies(profile, place)
	l.checkLoopbackDenies()
	l.describeGroups()
	return l.findings
}

func lintDenies(profile *sbpl.Profile, place Place) *linter {
	s := newSpeller(place)
	l := newLinter(profile, s.Lookup)
	dead := s.deadPaths(l.rules, protects)
	markOpen(l.model, dead)
	var found []mistake
	for _, d := range dead {
		l.flawed[d.rule.Pos] = true
		switch {
		case d.leftOpen && !s.hasNothingToRead(d):
			found = append(found, d.mistake(diag.Error))
		case d.leftOpen || d.meant == nil:
			found = append(found, d.mistake(diag.Warning))
		}
	}
	l.reportAll(slices.Concat(found, l.inventedOperations(), l.uselessFilters()))
	return l
}

// reportAll reports the errors first, so that the limit on findings hides none behind warnings.
func (l *linter) reportAll(mistakes []mistake) {
	for _, severity := range []diag.Severity{diag.Error, diag.Warning} {
		for _, m := range mistakes {
			if m.finding.Severity == severity {
				l.report(m.rule, m.about, m.finding)
			}
		}
	}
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

// uselessFilters finds the filters that are spelled rightly, and still do not match what they are to protect.
func (l *linter) uselessFilters() []mistake {
	return slices.Concat(l.misfitFilters(), l.exclusiveFilters(), l.bareDirectories())
}

// callsUnder returns the operations that a process can ask for, at or under a wildcard.
func (l *linter) callsUnder(wildcard policy.Operation) []policy.Operation {
	if _, known := l.calls[wildcard]; !known {
		l.calls[wildcard] = nil
		for _, name := range sbpl.Operations() {
			if op := policy.Operation(name); !op.IsWildcard() && l.within(op, wildcard) {
				l.calls[wildcard] = append(l.calls[wildcard], op)
			}
		}
	}
	return l.calls[wildcard]
}

// leavesOpen reports whether the policy allows some request under a wildcard that a filter matches.
// A nil filter matches all. Reading metadata does not count, unless it is what is asked about.
func (l *linter) leavesOpen(wildcard policy.Operation, filter policy.Filter) bool {
	for _, op := range l.callsUnder(wildcard) {
		if op == widelyOpened && op != wildcard {
			continue
		}
		rules := append(l.model.Deciders(op), &policy.Rule{Filter: filter})
		if !slices.ContainsFunc(rules, func(rule *policy.Rule) bool { return rule.Verdict == policy.Allow }) {
			continue
		}
		isOpen := func(s policy.Subject) bool {
			return l.model.Matches(filter, &s) && l.model.Decide(op, &s).Verdict == policy.Allow
		}
		// The filter's own classes are few, and usually hold the answer.
		for _, sorters := range [][]*policy.Rule{rules[len(rules)-1:], rules} {
			if subjects, _ := l.model.Classes(op, sorters, &policy.Budget{States: openStates}); slices.ContainsFunc(subjects, isOpen) {
				return true
			}
		}
	}
	return false
}

// maySearch bounds the calls of leavesOpen, for a profile with thousands of faulty rules.
func (l *linter) maySearch() bool {
	l.searches++
	return l.searches <= 10*maxFindings
}
