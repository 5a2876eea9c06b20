package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

const (
	// The search may spend patternStates, and statesPerGuard more for each guard.
	patternStates  = 300_000
	statesPerGuard = 500
	// glancesPerState is how many pairs can be told apart by their first letters for the cost of a state.
	glancesPerState = 256
)

// A patternSearch finds the allows that undo a protected pattern, wholly or within a tree.
type patternSearch struct {
	*linter
	budget  policy.Budget
	glances int
	rivals  map[policy.Operation][]rival
}

// A rival is a rule that can decide an operation.
type rival struct {
	rule *policy.Rule
	// grants are the alternatives of an allow's filter.
	grants []grant
}

type grant struct {
	filter policy.Filter
	start  string
}

func newPatternSearch(l *linter, guards int) *patternSearch {
	return &patternSearch{linter: l, budget: policy.Budget{States: patternStates + statesPerGuard*guards}, rivals: map[policy.Operation][]rival{}}
}

// rivalsFor lists the strongest first.
func (s *patternSearch) rivalsFor(op policy.Operation) []rival {
	if s.rivals[op] == nil {
		for _, rule := range s.model.Deciders(op) {
			r := rival{rule: rule}
			if rule.Verdict == policy.Allow {
				r.grants = appendGrants(nil, rule.Filter)
			}
			s.rivals[op] = append(s.rivals[op], r)
		}
	}
	return s.rivals[op]
}

func appendGrants(grants []grant, filter policy.Filter) []grant {
	parts, isAny := filter.(policy.Any)
	if !isAny {
		return append(grants, grant{filter, policy.Start(filter)})
	}
	for _, part := range parts {
		grants = appendGrants(grants, part)
	}
	return grants
}

// check reports the strongest allow that reopens a guard for one operation.
func (s *patternSearch) check(g guard, op policy.Operation) {
	start := policy.Start(g.leaf)
	for _, r := range s.rivalsFor(op) {
		s.glances += 1 + len(r.grants)
		s.budget.States -= s.glances / glancesPerState
		s.glances %= glancesPerState
		if r.rule == g.Rule && r.rule.Verdict == policy.Deny || s.budget.States < 0 {
			return
		}
		if !g.competes(r.rule, op) {
			continue
		}
		for _, granted := range r.grants {
			mayOverlap := strings.HasPrefix(start, granted.start) || strings.HasPrefix(granted.start, start)
			// Nothing in /dev has a name of the user's choosing.
			if !mayOverlap || policy.Within(granted.start, "/dev") && !policy.Within(start, "/dev") {
				continue
			}
			if name, found := s.reopened(g, op, r.rule, granted.filter); found {
				s.reportReopened(g, op, r.rule, syntax.String(name))
				return
			}
		}
	}
}

// reopened finds a guarded path that an allow decides by one of its filters, if that is no exception.
func (s *patternSearch) reopened(g guard, op policy.Operation, allow *policy.Rule, granted policy.Filter) (name string, found bool) {
	shared := func(filters ...policy.Filter) []string {
		return s.model.SharedPaths(*s.subject(op, ""), &s.budget, filters...)
	}
	both := shared(g.condition, g.leaf, granted)
	i := slices.IndexFunc(both, func(name string) bool {
		decision := s.decide(op, name)
		return decision.Verdict == policy.Allow && decision.Rule == allow
	})
	if i < 0 {
		return "", false
	}
	if granted == nil {
		return both[i], true
	}
	// An exception picks out some of the guarded names. A broad allow takes any name in some directory.
	isOrdinary := func(name string) bool {
		subject := s.subject(op, path.Join(name, unremarkable))
		return s.model.Matches(granted, subject) && !s.model.Matches(g.leaf, subject)
	}
	for _, name := range shared(granted, policy.Not{Filter: g.leaf}) {
		if isOrdinary(name) || isOrdinary(path.Dir(name)) {
			return both[i], true
		}
	}
	takesAll := len(shared(g.condition, g.leaf, policy.Not{Filter: granted})) == 0 && s.budget.States >= 0
	return both[i], takesAll
}
