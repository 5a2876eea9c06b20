package policy

import (
	"fmt"
	"slices"
)

// PathsByVerdicts is like [Policy.PathsByAncestors], but tells apart only what the verdicts on some actions
// depend on. Trees that the rules treat alike are searched once, and a regex is followed only while
// it can change a verdict. Traits may depend only on those verdicts.
func (p *Policy) PathsByVerdicts(actions []Action, traits func(dir string) uint8, budget *Budget) (paths []string, exact bool) {
	c := classifier{texts: map[string][]Filter{}, seen: map[string]bool{}}
	var filters Any
	seen := map[*Rule]bool{}
	for _, action := range actions {
		for _, chain := range p.chainsOf(action) {
			for _, list := range chain.lists {
				for _, rule := range list.filtered {
					if !seen[rule] {
						seen[rule], filters = true, append(filters, rule.Filter)
					}
				}
			}
		}
	}
	for _, leaf := range PathLeaves(filters) {
		c.note(leaf)
	}
	search := product{isPath: true, fold: p.options.CaseInsensitive, budget: budget, traits: traits, traitsOf: map[string]uint8{}}
	search.outlooks = &outlooks{
		policy: p, actions: actions, diagram: newDiagram(budget),
		variables: map[string]int32{}, byAnswers: map[string]*outlook{}, byTree: map[int]*outlook{},
	}
	paths, exact = search.search(c.texts[PathKey])
	return paths, exact && budget.States >= 0
}

// An outlook is what is left to decide about a path that has passed every literal, prefix and
// subpath: each answer, as a function of the regexes and of the tests that are not on the path.
type outlook struct {
	id      int
	answers []function
	// needs has the regexes on which an answer depends, by their numbers in the product.
	needs []int32
	// after keeps the results of assume, two for each regex.
	after []*outlook
}

// outlooks makes those of one search. Equal ones are the same pointer.
type outlooks struct {
	policy  *Policy
	actions []Action
	diagram *diagram
	// The first variables are the product's regexes. The others have no known value.
	regexes   int32
	variables map[string]int32
	byAnswers map[string]*outlook
	byTree    map[int]*outlook
}

// addRegex notes that a pattern has the product's automata from first up to end.
func (o *outlooks) addRegex(pattern string, first, end int) {
	for n := first; n < end; n++ {
		o.variables[fmt.Sprint("regex ", n-first, " ", pattern)] = int32(n)
	}
	o.regexes = int32(end)
}

func (o *outlooks) variable(name string) function {
	v, known := o.variables[name]
	if !known {
		v = int32(len(o.variables))
		o.variables[name] = v
	}
	return o.diagram.variable(v)
}

// inTree returns the outlook of a path that has just left the trie below the node tree.
func (o *outlooks) inTree(tree int, path string, last byte) *outlook {
	if known := o.byTree[tree]; known != nil {
		return known
	}
	s := &Subject{Path: path + string([]byte{last})}
	var answers []function
	for _, action := range o.actions {
		allowed := alwaysYes
		for _, c := range o.policy.chainsOf(action) {
			allowed = o.diagram.choose(o.allowedBy(c, s), allowed, alwaysNo)
		}
		answers = append(answers, allowed)
	}
	o.byTree[tree] = o.of(answers)
	return o.byTree[tree]
}

func (o *outlooks) allowedBy(c *chain, s *Subject) function {
	allowed := o.verdict(c.fallback.Verdict)
	for _, list := range slices.Backward(c.lists) {
		for _, rule := range list.filtered {
			allowed = o.diagram.choose(o.matches(rule.Filter, s), o.verdict(rule.Verdict), allowed)
		}
	}
	return allowed
}

func (o *outlooks) verdict(v Verdict) function {
	switch v {
	case Allow:
		return alwaysYes
	case Deny:
		return alwaysNo
	default:
		return o.variable("unknown verdict")
	}
}

// matches returns a filter's function in the tree of a subject.
func (o *outlooks) matches(filter Filter, s *Subject) function {
	d, fold := o.diagram, o.policy.options.CaseInsensitive
	switch f := filter.(type) {
	case nil:
		return alwaysYes
	case All:
		result := alwaysYes
		for _, part := range f {
			result = d.choose(o.matches(part, s), result, alwaysNo)
		}
		return result
	case Any:
		result := alwaysNo
		for _, part := range f {
			result = d.choose(o.matches(part, s), alwaysYes, result)
		}
		return result
	case Not:
		return d.choose(o.matches(f.Filter, s), alwaysNo, alwaysYes)
	case UnixSocket:
		return d.choose(o.variable(fmt.Sprint("socket ", f.Remote)), o.matches(f.Path, s), alwaysNo)
	case Text:
		if f.Key == PathKey {
			if o.policy.Matches(f, s) {
				return alwaysYes
			}
			return alwaysNo
		}
	case *Regex:
		if f.Key != PathKey {
			return o.variable("name " + f.Key + " " + f.Pattern)
		}
		if _, mayMatch := cutPrefix(s.Path, f.prefix, fold); f.never || !mayMatch {
			return alwaysNo
		}
		exact := o.variable("regex 0 " + f.Pattern)
		if !fold {
			return exact
		}
		// A match that turns on letter case alone is in doubt.
		folded, doubt := o.variable("regex 1 "+f.Pattern), o.variable("case "+f.Pattern)
		return d.choose(exact, d.choose(folded, alwaysYes, doubt), d.choose(folded, doubt, alwaysNo))
	}
	return o.variable(fmt.Sprintf("%#v", filter))
}

func (o *outlooks) of(answers []function) *outlook {
	var key []byte
	for _, answer := range answers {
		key = appendNumbers(key, int(answer))
	}
	found := o.byAnswers[string(key)]
	if found == nil {
		found = &outlook{id: len(o.byAnswers) + 1, answers: answers, after: make([]*outlook, 2*o.regexes)}
		used := o.diagram.variables(answers)
		for regex := range o.regexes {
			if used[regex] {
				found.needs = append(found.needs, regex)
			}
		}
		o.byAnswers[string(key)] = found
	}
	return found
}

// assume returns what is left of an outlook once it is known whether a regex matches.
func (o *outlooks) assume(from *outlook, regex int32, matches bool) *outlook {
	slot := 2 * regex
	if matches {
		slot++
	}
	if from.after[slot] == nil {
		answers := make([]function, len(from.answers))
		for i, answer := range from.answers {
			answers[i] = o.diagram.assume(answer, regex, matches)
		}
		from.after[slot] = o.of(answers)
	}
	return from.after[slot]
}

// narrow takes into a state's outlook each regex whose answer is known, which at the end
// of a path is all of them. It returns that outlook.
func (p *product) narrow(at *productState, atEnd bool) *outlook {
	result, live := at.outlook, at.live
	for _, regex := range at.outlook.needs {
		for len(live) > 0 && live[0].regex < regex {
			live = live[1:]
		}
		if len(live) == 0 || live[0].regex != regex {
			result = p.outlooks.assume(result, regex, false)
		} else if s := p.regexes[regex].states[live[0].state]; s.settled || atEnd {
			result = p.outlooks.assume(result, regex, s.matchesAtEnd)
		}
	}
	return result
}

// forget drops from a state that has left the trie all that no answer depends on.
func (p *product) forget(from *productState, c byte, to *productState) {
	if to.outlook == nil {
		to.outlook = p.outlooks.inTree(to.within, from.text, c)
	}
	to.within, to.outlook = 0, p.narrow(to, false)
	if len(to.live) > len(to.outlook.needs) {
		to.live = slices.DeleteFunc(to.live, func(at regexAt) bool { return !slices.Contains(to.outlook.needs, at.regex) })
	}
}
