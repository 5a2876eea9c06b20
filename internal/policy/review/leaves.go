package review

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// A leaf is a filter with no parts. It tests the request, or else the variable of a gate.
type leaf struct {
	policy.Gate
	// onRequest is set if the leaf narrows the request, even if it does so through a variable.
	onRequest bool
}

// request is the variable of the leaves that the model evaluates.
const request = ""

// A leafKey is equal for leaves that mean the same.
type leafKey struct {
	variable string
	test     policy.Filter
	pattern  string
}

// translate returns the formula that holds when a filter matches.
func (s *solver) translate(filter policy.Filter) formula {
	each := func(filters []policy.Filter) (parts []formula) {
		for _, part := range filters {
			parts = append(parts, s.translate(part))
		}
		return parts
	}
	s.steps += 8
	switch f := filter.(type) {
	case nil:
		return always
	case policy.All:
		return s.and(each(f)...)
	case policy.Any:
		return s.or(each(f)...)
	case policy.Not:
		return -s.translate(f.Filter)
	case policy.UnixSocket:
		return s.and(s.intern(leaf{policy.Gate{Test: policy.UnixSocket{Remote: true}}, true}), s.translate(f.Path))
	case policy.Own, policy.Scope, policy.Finding:
		return s.translate(policy.Switch(string(syntax.Filter(f))))
	case policy.Fixed:
		if f.Meaning == nil {
			return truth(f.Value)
		}
		return s.translate(f.Meaning.Filter)
	case policy.Opaque:
		if f.Meaning == nil {
			return s.translate(policy.Switch(f.Text))
		}
		return s.translate(f.Meaning.Filter)
	case policy.Gate:
		return s.intern(leaf{Gate: f}.withFreeUnknowns())
	}
	return s.requestTest(filter)
}

func (l leaf) text() string {
	if l.Variable != request {
		return l.Text
	}
	if text, isHost := hostText(l.Test); isHost {
		return text
	}
	return string(syntax.Filter(l.Test))
}

func (s *solver) intern(l leaf) formula {
	key := leafKey{variable: l.Variable, test: l.Test}
	if regex, ok := l.Test.(*policy.Regex); ok {
		key = leafKey{variable: l.Variable, pattern: fmt.Sprint(regex.Key, " ", regex.Pattern)}
	}
	f, known := s.interned[key]
	if !known {
		f = s.add(node{leaf: &l})
		s.interned[key] = f
	}
	return f
}
