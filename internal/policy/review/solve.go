package review

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// These bound a comparison to a few seconds and well under 256 MiB, over all its cases.
const (
	maxSteps        = 300_000_000
	maxWords        = 10_000_000
	maxStatesAtOnce = 200_000
	// What a search of automata costs, in steps.
	stepsPerSearch, stepsPerState = 2000, 100
)

// A solver finds a witness of which a formula is true, or proves that there is none.
type solver struct {
	formulas
	// model matches filters, and like is the operation whose subjects are sought.
	model *policy.Policy
	like  policy.Operation

	interned   map[leafKey]formula
	classified map[string]classes
	// gaveUp is set when a search ends without a witness or a proof.
	gaveUp bool
}

func newSolver() solver {
	return solver{formulas: newFormulas(), interned: map[leafKey]formula{}, classified: map[string]classes{}}
}

func (s *solver) spent() bool { return s.steps > maxSteps || s.words > maxWords }

// solve returns nil if the formula cannot be true.
func (s *solver) solve(f formula) *witness {
	w, _ := s.search(f, nil, map[formula][]formula{})
	return w
}

// search looks for a witness of a formula and of some literals that are assumed. It tries the
// simplest witness of those, and splits on a leaf that keeps the formula from holding there, so it
// never considers a filter that does not get in the way. If it fails, it returns the assumptions
// that were to blame, which refuted remembers.
func (s *solver) search(f formula, assumed []formula, refuted map[formula][]formula) (w *witness, blame []formula) {
	if f == never {
		return nil, nil
	}
	if s.spent() {
		s.gaveUp = true
		return nil, nil
	}
	notAssumed := func(literal formula) bool { return !slices.Contains(assumed, literal) }
	if blame, known := refuted[f]; known && !slices.ContainsFunc(blame, notAssumed) {
		return nil, blame
	}
	if forced := s.forced(f); len(forced) > 0 {
		w, blame = s.search(s.assume(f, forced), append(assumed, forced...), refuted)
		blame = slices.DeleteFunc(slices.Clone(blame), notAssumed)
	} else {
		w, blame = s.split(f, assumed, refuted)
	}
	if w == nil {
		refuted[f] = blame
	}
	return w, blame
}

func (s *solver) split(f formula, assumed []formula, refuted map[formula][]formula) (w *witness, blame []formula) {
	if w, blame = s.witnessOf(assumed); w == nil {
		return nil, blame
	}
	literal := s.obstacle(f, w)
	if literal == always {
		return w, nil
	}
	for _, branch := range [...]formula{literal, -literal} {
		w, more := s.search(s.and(f, branch), assumed, refuted)
		if w != nil {
			return w, nil
		}
		blame = append(blame, more...)
	}
	slices.Sort(blame)
	return nil, slices.Compact(blame)
}

// assume simplifies a formula, given that some literals hold.
func (s *solver) assume(f formula, literals []formula) formula {
	values := make(map[formula]formula, len(literals))
	var matching []*leaf
	for _, literal := range literals {
		if values[literal.plain()] == truth(literal < 0) {
			return never
		}
		if values[literal.plain()] = truth(literal > 0); literal > 0 {
			matching = append(matching, s.leafOf(literal))
		}
	}
	return s.substitution(func(f formula) formula {
		if value, known := values[f]; known {
			return value
		}
		l := s.leafOf(f)
		s.steps += 2 * len(matching)
		excludes := func(other *leaf) bool { return other.Variable == l.Variable && policy.Apart(other.Test, l.Test) }
		if !l.Several && slices.ContainsFunc(matching, excludes) {
			return never
		}
		return f
	})(f)
}

// evaluation returns a function that gives always or never for a formula, as it is for a witness.
func (s *solver) evaluation(w *witness) func(formula) formula {
	return s.substitution(func(leaf formula) formula { return truth(s.holds(leaf, w)) })
}

// obstacle returns a literal that is false of a witness, and whose truth would bring the formula
// nearer to holding. It returns always if the formula does hold.
func (s *solver) obstacle(f formula, w *witness) formula {
	evaluate := s.evaluation(w)
	if evaluate(f) == always {
		return always
	}
	for s.leafOf(f) == nil {
		parts := s.nodes[f.plain()].parts
		if f < 0 {
			f = -parts[0] // All of them hold, and any one may give way.
		} else {
			f = parts[slices.IndexFunc(parts, func(part formula) bool { return evaluate(part) == never })]
		}
	}
	return f
}
