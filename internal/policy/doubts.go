package policy

import "slices"

// Doubts says what a verdict of Unknown hangs on.
type Doubts struct {
	// Rules are those that may or may not match, strongest first.
	Rules []*Rule
	// Otherwise is the verdict if none of them does.
	Otherwise Verdict
}

// Doubts returns what is unsure about one decision.
func (p *Policy) Doubts(op Operation, s *Subject) (doubts Doubts) {
	for _, rule := range p.Deciders(op) {
		result, _ := p.matchRule(rule, s)
		if result == yes {
			doubts.Otherwise = rule.Verdict
			break
		}
		if result == maybe {
			doubts.Rules = append(doubts.Rules, rule)
		}
	}
	return doubts
}

// Equal reports whether two decisions come out alike, however their doubts are resolved.
func (d Doubts) Equal(other Doubts) bool {
	same := func(a, b *Rule) bool { return a.Verdict == b.Verdict && SameFilter(a.Filter, b.Filter) }
	return d.Otherwise == other.Otherwise && slices.EqualFunc(d.Rules, other.Rules, same)
}

// Opaque reports whether some doubt is about what the model cannot evaluate for any subject.
func (d Doubts) Opaque() bool {
	return d.Otherwise == Unknown || slices.ContainsFunc(d.Rules, func(rule *Rule) bool {
		return slices.ContainsFunc(Leaves(rule.Filter), isOpaque)
	})
}

func isOpaque(leaf Leaf) bool {
	if regex, ok := leaf.Filter.(*Regex); ok {
		return regex.doubt != "" || !regex.never && regex.compiled(false) == nil
	}
	_, opaque := leaf.Filter.(Opaque)
	return opaque
}
