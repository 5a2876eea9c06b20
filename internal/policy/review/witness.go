package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A witness is a request, with all else that a verdict on it turns on.
type witness struct {
	// values are by variable. The request has one, and a variable that is left out has none.
	values map[string][]policy.Subject
	// otherwise holds the doubts that are taken to fall the other way than [policy.Policy.Test] says.
	otherwise map[doubt]bool
}

// A doubt is something that is not known of how the system tests a variable.
type doubt struct{ variable, why string }

func (w *witness) subject() policy.Subject { return w.values[request][0] }

// test is [policy.Policy.Test], for a file that is regular unless it is said not to be.
func (s *solver) test(l *leaf, subject policy.Subject) (matches bool, why string) {
	s.steps += 4
	if subject.Path != "" && subject.Vnode == 0 {
		subject.Vnode = policy.RegularFile
	}
	return s.model.Test(l.Test, &subject)
}

// holds reports whether a leaf, or a negated leaf, is true of a witness.
func (s *solver) holds(literal formula, w *witness) bool {
	l := s.leafOf(literal)
	matched := slices.ContainsFunc(w.values[l.Variable], func(value policy.Subject) bool {
		matches, why := s.test(l, value)
		return matches != (why != "" && w.otherwise[doubt{l.Variable, why}])
	})
	return matched == (literal > 0)
}

// witnessOf finds a witness of which all the literals are true. If there is none, it returns
// some of them that cannot hold together.
func (s *solver) witnessOf(literals []formula) (w *witness, conflict []formula) {
	byVariable, variables := map[string][]formula{request: nil}, []string{request}
	for _, literal := range slices.Backward(literals) {
		variable := s.leafOf(literal).Variable
		if _, known := byVariable[variable]; !known {
			variables = append(variables, variable)
		}
		byVariable[variable] = append(byVariable[variable], literal)
	}
	w = &witness{values: map[string][]policy.Subject{}, otherwise: map[doubt]bool{}}
	for _, variable := range variables {
		for _, wanted := range s.demands(byVariable[variable]) {
			value, conflict := s.valueFor(variable, wanted, w.otherwise)
			if value == nil {
				return nil, conflict
			}
			w.values[variable] = append(w.values[variable], *value)
		}
	}
	return w, nil
}

// demands lists what each value of a variable must meet. One with several values needs a value for
// each test that is to pass, and none may pass a test that is to fail.
func (s *solver) demands(literals []formula) (each [][]formula) {
	if len(literals) == 0 || !s.leafOf(literals[0]).Several {
		return [][]formula{literals}
	}
	failing := slices.DeleteFunc(slices.Clone(literals), func(f formula) bool { return f > 0 })
	for _, literal := range literals {
		if literal > 0 {
			each = append(each, append([]formula{literal}, failing...))
		}
	}
	return each
}

// valueFor finds a value that meets the literals, and notes how doubts must fall for that. Running all
// their automata together would take exponential time, so each joins only once a value has failed it.
func (s *solver) valueFor(variable string, literals []formula, otherwise map[doubt]bool) (value *policy.Subject, conflict []formula) {
	var joined []formula
	for {
		var trial *witness
		classes := s.classes(variable, joined)
		for _, subject := range classes.subjects {
			doubts, meets := s.meets(subject, joined)
			if meets && (trial == nil || len(doubts) == 0) {
				trial = &witness{map[string][]policy.Subject{variable: {subject}}, doubts}
			}
			if meets && len(doubts) == 0 {
				break
			}
		}
		if trial == nil {
			s.gaveUp = s.gaveUp || !classes.exact
			return nil, joined
		}
		// A test that is to pass narrows the search more than one that is to fail.
		failed := slices.IndexFunc(literals, func(f formula) bool { return f > 0 && !s.holds(f, trial) })
		if failed < 0 {
			failed = slices.IndexFunc(literals, func(f formula) bool { return !s.holds(f, trial) })
		}
		if failed < 0 {
			for key, falls := range trial.otherwise {
				otherwise[key] = otherwise[key] || falls
			}
			return &trial.values[variable][0], nil
		}
		joined = append(joined, literals[failed])
	}
}

// meets reports whether a subject can meet the literals, and how the doubts must fall for that.
func (s *solver) meets(subject policy.Subject, literals []formula) (otherwise map[doubt]bool, ok bool) {
	for _, literal := range literals {
		l := s.leafOf(literal)
		matches, why := s.test(l, subject)
		key, fails := doubt{l.Variable, why}, matches != (literal > 0)
		if before, known := otherwise[key]; why == "" && fails || known && before != fails {
			return nil, false
		}
		if why != "" {
			if otherwise == nil {
				otherwise = map[doubt]bool{}
			}
			otherwise[key] = fails
		}
	}
	return otherwise, true
}

type classes struct {
	subjects []policy.Subject
	exact    bool
}

// classes returns a value of a variable for each way in which the literals can come out.
func (s *solver) classes(variable string, literals []formula) classes {
	like := s.like
	if variable != request {
		like = ""
	}
	var leaves []formula
	var tests policy.Any
	for _, literal := range literals {
		leaves, tests = append(leaves, literal.plain()), append(tests, s.leafOf(literal).Test)
	}
	slices.Sort(leaves)
	key := fmt.Sprint(like, leaves)
	s.steps += 50
	found, known := s.classified[key]
	if known || s.spent() {
		return found
	}
	budget := policy.Budget{States: maxStatesAtOnce}
	found.subjects, found.exact = s.model.Classes(like, []*policy.Rule{{Filter: tests}}, &budget)
	s.steps += stepsPerSearch + stepsPerState*(maxStatesAtOnce-budget.States)
	s.words += wordsPerNode * (1 + len(found.subjects))
	// An address on the internet shows best what a rule for any host lets through.
	slices.SortStableFunc(found.subjects, func(a, b policy.Subject) int {
		return int(truth(onInternet(&b)) - truth(onInternet(&a)))
	})
	s.classified[key] = found
	return found
}

func onInternet(subject *policy.Subject) bool {
	return subject.Socket != nil && subject.Socket.Remote.IsValid() && !subject.Socket.Remote.Addr().IsLoopback()
}

// kindOf returns one operation for all those that take the same kind of subject.
func kindOf(op policy.Operation) policy.Operation {
	for _, start := range []string{"file", "process-exec", "unveil-"} {
		if strings.HasPrefix(string(op), start) {
			return "file-read-data"
		}
	}
	if op == "signal" || strings.HasPrefix(string(op), "network") {
		return op
	}
	return ""
}
