package policy

import (
	"slices"
	"strings"
)

// A Protection is a region that a rule keeps from the program. These two make the same one:
//
//	(allow file-write* (subpath "/w")) (deny file-write* (subpath "/w/.git"))
//	(allow file-write* (require-all (subpath "/w") (require-not (subpath "/w/.git"))))
//
// It says what the rule is for. Whether another rule undoes it is for [Policy.Decide] to say.
type Protection struct {
	Rule *Rule
	// Filter matches what is kept out, as a deny would write it.
	Filter Filter
	// Within is what a carve-out is cut from. It is nil if that is everything.
	Within Filter
	// Rest is set for all that is left to an unfiltered deny, as no allow takes it.
	Rest bool
}

// Region matches what is protected.
func (p Protection) Region() Filter { return conjoin(p.Within, p.Filter) }

// Protections returns what a filtered rule singles out to deny: the filter of a deny,
// and then the carve-outs in what the rule allows or spares.
func (r *Rule) Protections() (found []Protection) {
	whole := Protection{Rule: r, Filter: r.Filter}
	if r.Verdict == Deny && r.Filter != nil {
		found = append(found, whole)
	}
	return appendCarveOuts(found, whole, r.Verdict == Allow)
}

// appendCarveOuts searches part.Filter, a match of which gives access if grants is set.
func appendCarveOuts(found []Protection, part Protection, grants bool) []Protection {
	var inner []Filter
	switch f := part.Filter.(type) {
	case Any:
		inner = f
	case All:
		inner, part.Within = f, conjoin(part.Within, withoutNots(f))
	case UnixSocket:
		inner, part.Within = []Filter{f.Path}, conjoin(part.Within, UnixSocket{Remote: f.Remote})
	case Not:
		part.Filter = f.Filter
		if grants {
			found = append(found, part)
		}
		return appendCarveOuts(found, part, !grants)
	}
	for _, part.Filter = range inner {
		found = appendCarveOuts(found, part, grants)
	}
	return found
}

// withoutNots widens a filter by taking each Not to match. It returns nil for one that then always does.
func withoutNots(filter Filter) Filter {
	switch f := filter.(type) {
	case Not:
		return nil
	case All:
		parts := make([]Filter, len(f))
		for i, part := range f {
			parts[i] = withoutNots(part)
		}
		return conjoin(parts...)
	case Any:
		parts := make(Any, len(f))
		for i, part := range f {
			if parts[i] = withoutNots(part); parts[i] == nil {
				return nil
			}
		}
		return parts
	case UnixSocket:
		return UnixSocket{Remote: f.Remote, Path: withoutNots(f.Path)}
	}
	return filter
}

// conjoin is All, for filters of which some may be nil and so match everything.
func conjoin(filters ...Filter) Filter {
	filters = slices.DeleteFunc(slices.Clone(filters), func(f Filter) bool { return f == nil })
	switch len(filters) {
	case 0:
		return nil
	case 1:
		return filters[0]
	}
	return All(filters)
}

// Protections returns those that bear on an operation, weakest first. So a denied subject
// belongs to the last whose region holds it.
func (p *Policy) Protections(op Operation) (found []Protection) {
	var allowed Any
	c := p.chainOf(op)
	for _, list := range slices.Backward(c.lists) {
		for _, rule := range list.filtered {
			found = append(found, rule.Protections()...)
			if rule.Verdict == Allow {
				allowed = append(allowed, rule.Filter)
			}
		}
	}
	if taken := withoutNots(allowed); taken != nil && c.fallback.Verdict == Deny {
		found = slices.Insert(found, 0, Protection{Rule: c.fallback, Filter: Not{taken}, Rest: true})
	}
	return found
}

// Matches reports whether a filter is certain to match a subject. A nil filter is.
func (p *Policy) Matches(filter Filter, s *Subject) bool {
	if filter == nil {
		return true
	}
	result, _ := match(filter, s, p.options.CaseInsensitive)
	return result == yes
}

// SharedPaths returns a path of each class that all the filters match, for subjects that are
// otherwise like the given one. If the budget runs out, some are missing.
func (p *Policy) SharedPaths(like Subject, budget *Budget, filters ...Filter) (paths []string) {
	// Setting up a search takes about as long as this many of its states.
	const overhead = 50
	if !budget.spend(overhead) {
		return nil
	}
	// Letter case is left out of the search, where it would only multiply the classes.
	exact, all := New(p.vocabulary, nil, Options{}), conjoin(filters...)
	subjects, _ := exact.Classes("file-read-data", []*Rule{{Filter: Any(PathLeaves(all))}}, budget)
	for _, s := range subjects {
		if like.Path = s.Path; p.Matches(all, &like) {
			paths = append(paths, s.Path)
		}
	}
	return paths
}

// PathsByAncestors returns a path of each class that the rules tell apart, as [Policy.Classes] does. It also
// tells paths apart by the traits of their directory and of those above it, such as whether one can be renamed.
// Traits are bits, and are asked for once for each class of directory.
func (p *Policy) PathsByAncestors(rules []*Rule, traits func(dir string) uint8, budget *Budget) (paths []string, exact bool) {
	c := classifier{texts: map[string][]Filter{}, seen: map[string]bool{}}
	for _, rule := range rules {
		for _, leaf := range PathLeaves(rule.Filter) {
			c.note(leaf)
		}
	}
	byAncestors := product{isPath: true, fold: p.options.CaseInsensitive, budget: budget, traits: traits, traitsOf: map[string]uint8{}}
	return byAncestors.search(c.texts[PathKey])
}

// JoinRegexes returns rules for a search of classes in which the regexes on paths that are only
// alternatives to each other are one regex: those of an operation's rules, until its verdict changes.
// No verdict depends on which of them match, and n that overlap would make 2^n classes.
func JoinRegexes(rules []*Rule) (joined []*Rule) {
	type run struct {
		verdict Verdict
		regexes Any
		texts   []string
	}
	var runs []*run
	latest := map[Operation]*run{}
	var add func(r *run, filter Filter)
	add = func(r *run, filter Filter) {
		if parts, isAny := filter.(Any); isAny {
			for _, part := range parts {
				add(r, part)
			}
		} else if regex, ok := filter.(*Regex); ok && regex.Key == PathKey && !regex.never && regex.doubt == "" {
			r.regexes, r.texts = append(r.regexes, regex), append(r.texts, regex.Pattern)
		} else {
			joined = append(joined, &Rule{Filter: filter})
		}
	}
	for _, rule := range rules {
		if r := latest[rule.Operation]; r == nil || r.verdict != rule.Verdict {
			latest[rule.Operation] = &run{verdict: rule.Verdict}
			runs = append(runs, latest[rule.Operation])
		}
		add(latest[rule.Operation], rule.Filter)
	}
	for _, r := range runs {
		rule := &Rule{Filter: r.regexes}
		if len(r.texts) > 1 {
			if one, err := NewRegex(PathKey, strings.Join(r.texts, "|")); err == nil && !one.never && one.doubt == "" && one.compiled(false) != nil {
				rule.Filter = one
			}
		}
		joined = append(joined, rule)
	}
	return joined
}

// PathLeaves returns the literals, prefixes, subpaths and regexes by which a filter tests a path.
func PathLeaves(filter Filter) (found []Filter) {
	for _, leaf := range Leaves(filter) {
		text, _ := leaf.Filter.(Text)
		if regex, isRegex := leaf.Filter.(*Regex); text.Key == PathKey || isRegex && regex.Key == PathKey {
			found = append(found, leaf.Filter)
		}
	}
	return found
}

// Start returns text that every match of a filter begins with. It may be empty.
func Start(filter Filter) (start string) {
	switch f := filter.(type) {
	case Text:
		return f.stem()
	case *Regex:
		return f.prefix
	case UnixSocket:
		return Start(f.Path)
	case All:
		for _, part := range f {
			if text := Start(part); len(text) > len(start) {
				start = text
			}
		}
	}
	return start
}
