package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// exclusiveFilters finds a require-all in a deny that nothing can match, where require-any was meant.
func (l *linter) exclusiveFilters() (found []mistake) {
	for _, rule := range l.rules {
		if l.flawed[rule.Pos] {
			continue
		}
		for _, protection := range rule.Protections() {
			a, b := l.exclusivePair(protection.Filter)
			if a == nil || !l.maySearch() {
				continue
			}
			mended := policy.Any{a, b}
			if !l.leavesOpen(rule.Operation, mended) {
				continue
			}
			f := finding(neverMatches, fmt.Sprintf("nothing matches both %s and %s, so their require-all protects nothing", written(a), written(b)),
				"write require-any, to match either of them")
			// With other values of the parameters, the two may overlap. So may those that a with-filter joins.
			if strings.Contains(rule.Text, "(require-all") && l.paramIn(a) == l.paramIn(b) {
				f.Severity = diag.Error
			}
			found = append(found, mistake{rule, "", f})
		}
	}
	return found
}

// exclusivePair returns two leaves of a require-all that exclude each other, or nil.
func (l *linter) exclusivePair(filter policy.Filter) (a, b policy.Filter) {
	// Further parts are not compared, as each pair costs a test.
	const maxParts = 16
	switch f := filter.(type) {
	case policy.Any:
		for _, part := range f {
			if a, b = l.exclusivePair(part); a != nil {
				return a, b
			}
		}
	case policy.All:
		for i, first := range f[:min(len(f), maxParts)] {
			for _, second := range f[:i] {
				if l.exclude(second, first) {
					return second, first
				}
			}
		}
		return l.exclusivePair(policy.Any(f))
	}
	return nil, nil
}

func (l *linter) exclude(a, b policy.Filter) bool {
	switch a := a.(type) {
	case policy.Text:
		if b, isText := b.(policy.Text); isText && a.Key == b.Key {
			return !l.matchesStart(a, b) && !l.matchesStart(b, a)
		}
	case policy.Address:
		b, isAddress := b.(policy.Address)
		return isAddress && a.Remote == b.Remote && (a.Port >= 0 && b.Port >= 0 && a.Port != b.Port || a.Protocol != "ip" && b.Protocol != "ip" && a.Protocol != b.Protocol)
	case policy.VnodeIs:
		b, isVnode := b.(policy.VnodeIs)
		return isVnode && a != b && a.Vnode != policy.TTY && b.Vnode != policy.TTY
	}
	return policy.Apart(a, b)
}

// matchesStart reports whether a filter matches the text that another holds.
func (l *linter) matchesStart(filter, other policy.Text) bool {
	return slices.ContainsFunc([]string{other.Value, policy.Start(other)}, func(text string) bool {
		return l.model.Matches(filter, &policy.Subject{Path: text, Name: text, NameKind: other.Key})
	})
}

// paramIn returns the longest value of a parameter that a filter starts with, or "".
func (l *linter) paramIn(filter policy.Filter) (longest string) {
	for _, value := range l.params {
		if value = strings.TrimSuffix(value, "/"); len(value) > len(longest) && strings.HasPrefix(policy.Start(filter), value) {
			longest = value
		}
	}
	return longest
}
