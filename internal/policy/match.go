package policy

import "strings"

// truth is a value of Kleene's three-valued logic. Each is a bit, so that a
// question about many subjects at once can be answered with a set of them.
type truth uint8

const (
	no truth = 1 << iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// negated swaps yes and no, in a single value or a set.
func (t truth) negated() truth {
	result := t & maybe
	if t&yes != 0 {
		result |= no
	}
	if t&no != 0 {
		result |= yes
	}
	return result
}

// matchRule is match for a rule's filter. A rule with none matches everything.
func (p *Policy) matchRule(rule *Rule, s *Subject) (truth, string) {
	if rule.Filter == nil {
		return yes, ""
	}
	return match(rule.Filter, s, p.options.CaseInsensitive)
}

// match tests a filter, and gives the reason when the answer is maybe. With
// fold, letter case and Unicode form in paths are ignored. It is a type switch because a call
// through an interface would move every caller's Subject to the heap.
func match(filter Filter, s *Subject, fold bool) (truth, string) {
	switch f := filter.(type) {
	case Text:
		return f.match(s, fold)
	case *Regex:
		return f.match(s, fold)
	case All:
		return matchUntil(no, f, s, fold)
	case Any:
		return matchUntil(yes, f, s, fold)
	case Not:
		result, why := match(f.Filter, s, fold)
		return result.negated(), why
	case Address:
		return f.match(s.Socket)
	case Host:
		return truthOf(f.matches(s.Socket)), ""
	case Elsewhere:
		return truthOf(f.matches(s.Socket)), ""
	case UnixSocket:
		isUnix := s.Socket != nil && s.Socket.Domain == unixDomain
		if !isUnix || f.Path == nil {
			return truthOf(isUnix), ""
		}
		return match(f.Path, s, fold)
	case SocketIs:
		return truthOf(f.matches(s.Socket)), ""
	case VnodeIs:
		return f.match(s)
	case Target:
		return f.match(s.Process)
	case Scope:
		return truthOf(f.matches(s.Socket)), ""
	case Own:
		return truthOf(s.Own && (!f.TerminalsOnly || s.Vnode == TTY)), ""
	case Finding:
		return truthOf(s.Found == f), ""
	case Fixed:
		return truthOf(f.Value), ""
	case Opaque:
		return maybe, f.Why
	default:
		return maybe, "the filter is of a kind that the model does not know"
	}
}

// matchUntil is AND when decisive is no, and OR when it is yes.
func matchUntil(decisive truth, filters []Filter, s *Subject, fold bool) (truth, string) {
	result, reason := decisive.negated(), ""
	for _, filter := range filters {
		got, why := match(filter, s, fold)
		if got == decisive {
			return got, ""
		}
		if got == maybe && result != maybe {
			result, reason = maybe, why
		}
	}
	return result, reason
}

// text returns what a filter with the given key tests, if the subject has it.
func (s *Subject) text(key string) (string, bool) {
	if key == PathKey {
		return s.Path, s.Path != ""
	}
	return s.Name, key == s.NameKind
}

// stem is Value without the final slash that a literal or a subpath may have.
// The stem of "/" is empty.
func (f Text) stem() string {
	if f.Match == Prefix || f.Key != PathKey {
		return f.Value
	}
	return strings.TrimSuffix(f.Value, "/")
}

func (f Text) match(s *Subject, fold bool) (truth, string) {
	text, ok := s.text(f.Key)
	if !ok {
		return no, ""
	}
	if fold = fold && f.Key == PathKey; fold && !isASCII(text) {
		return f.matchInAnyForm(text)
	}
	return f.matchText(text, fold)
}

func (f Text) matchText(text string, fold bool) (truth, string) {
	stem := f.stem()
	rest, ok := cutPrefix(text, stem, fold)
	switch {
	case !ok:
		return no, ""
	case f.Match == Prefix:
		return yes, ""
	case f.Match == Subpath:
		return truthOf(f.Value != "" && (rest == "" || rest[0] == '/')), ""
	case rest == "" && stem != f.Value:
		return maybe, "it is not known whether a literal that ends in a slash matches the path without it"
	default:
		return truthOf(rest == f.Value[len(stem):]), ""
	}
}

func cutPrefix(text, prefix string, fold bool) (string, bool) {
	if !fold || len(text) < len(prefix) {
		return strings.CutPrefix(text, prefix)
	}
	for i := range len(prefix) {
		if lower(text[i]) != lower(prefix[i]) {
			return text, false
		}
	}
	return text[len(prefix):], true
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func (f VnodeIs) match(s *Subject) (truth, string) {
	if s.Vnode == 0 && s.Path != "" {
		return maybe, "the rule tests the type of the file, which is not known"
	}
	return truthOf(s.Vnode == f.Vnode || s.Vnode == TTY && f.Vnode == CharacterDevice), ""
}

// Reports from Macs say that children leaves out grandchildren, and others the caller's own
// process group. They disagree on the rest of what others covers.
func (f Target) match(process Relation) (truth, string) {
	if process == 0 {
		return no, ""
	}
	is := func(relations Relation) bool { return process&relations != 0 }
	switch f.Name {
	case "self":
		return truthOf(is(Self)), ""
	case "same-sandbox":
		return truthOf(is(Self | SameSandbox)), ""
	case "pgrp":
		return truthOf(is(Self | SameGroup)), ""
	case "children":
		return truthOf(is(Child)), ""
	case "others":
		if is(Self) || process == Outside || is(SameGroup) && !is(Outside) {
			return truthOf(process == Outside), ""
		}
		return maybe, "it is not known whether (target others) covers a process that is related to the caller"
	default:
		return maybe, "the rule names a target that the model does not know"
	}
}
