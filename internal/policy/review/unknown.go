package review

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A text is partly unknown if it was made from a parameter's placeholder, or has a marker that
// a launcher replaces before it uses the profile. A path that is not absolute starts with a marker.

// markers are those that are plain wherever they stand, such as __USER__, {{home}} or $HOME.
var markers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`__[A-Z][A-Z0-9_]*__|%%\w+%%|%[A-Z_]+%|@[A-Z_]+@|\{\{[^/]*\}\}|\$\{\w+\}|\$\(\w+\)|\$[A-Z_]{2,}|^\^?_[A-Z_]+\b`)
})

// cutUnknown splits a text after its last unknown part. The top is empty if all of it is known.
func cutUnknown(text string) (top, below string) {
	below = text
	if policy.HasPlaceholder(text) {
		below = policy.AfterPlaceholders(text)
	}
	if strings.ContainsAny(below, "_%@{$") {
		if found := markers().FindAllStringIndex(below, -1); found != nil {
			below = below[found[len(found)-1][1]:]
		}
	}
	return text[:len(text)-len(below)], below
}

// unknownTop stands for the unknown start of a path, in the tests of its variable.
const unknownTop = "/top"

// withFreeUnknowns gives a leaf that is partly unknown a variable of its own, as the value may be
// anything. Paths below the same unknown place share one. So two places are independent: either
// may lie in the other, or in any path that is written out.
func (l leaf) withFreeUnknowns() leaf {
	var top string
	var shared policy.Filter
	switch f := l.Test.(type) {
	case policy.Text:
		top, shared = textBelowUnknown(f)
	case *policy.Regex:
		top, shared = regexBelowUnknown(f)
	}
	switch {
	case shared != nil:
		l.Gate = policy.Gate{Variable: top, Test: shared, Text: l.text()}
	case top != "":
		l.Gate = policy.Switch(l.text())
	}
	return l
}

// textBelowUnknown returns a filter's unknown start, if it has one, and its test of the paths
// below that, if it can be put as one.
func textBelowUnknown(f policy.Text) (top string, test policy.Filter) {
	top, below := cutUnknown(f.Value)
	if top == "" && f.Key == policy.PathKey {
		top, _, _ = strings.Cut(f.Value, "/")
		below = f.Value[len(top):]
	}
	if top == "" || f.Key != policy.PathKey || below != "" && below[0] != '/' {
		return top, nil
	}
	f.Value = unknownTop + below
	return top, f
}

// regexBelowUnknown is [textBelowUnknown] for a regex.
func regexBelowUnknown(f *policy.Regex) (top string, test policy.Filter) {
	pattern, anchored := strings.CutPrefix(f.Pattern, "^")
	top, below := cutUnknown(pattern)
	if _, start := policy.KeyAndStart(f); top == "" && f.Key == policy.PathKey && start != "" && start[0] != '/' {
		top, _, _ = strings.Cut(pattern, "/")
		below = pattern[len(top):]
	}
	if top == "" || f.Key != policy.PathKey || !anchored || regexp.QuoteMeta(top) != top {
		return top, nil
	}
	regex, err := policy.NewRegex(f.Key, "^"+unknownTop+below)
	if err != nil {
		return top, nil
	}
	if _, start := policy.KeyAndStart(regex); !strings.HasPrefix(start, unknownTop) {
		return top, nil // It has an alternative that starts elsewhere.
	}
	return top, regex
}

// isUnknown reports whether a leaf tests the request in a way that turns on an unknown value.
func (l *leaf) isUnknown() bool { return l.onRequest && l.Variable != request }

var anyPath = policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: "/"}

// requestTest returns the formula for a filter on the request that has no parts.
func (s *solver) requestTest(filter policy.Filter) formula {
	l := leaf{policy.Gate{Test: filter}, true}.withFreeUnknowns()
	// Wherever an unknown place is, it is below the root. An abstract socket's name, which starts with @, is not.
	if key, start := policy.KeyAndStart(filter); l.isUnknown() && key == policy.PathKey && !strings.HasPrefix(start, "@") {
		return s.and(s.intern(l), s.requestTest(anyPath))
	}
	return s.intern(l)
}

// withoutOtherPlaces takes an unknown place to overlap no other, unless it does so at a witness.
// Otherwise every path in a policy would be named as an exception to a region in that place.
func (s *solver) withoutOtherPlaces(f formula, region []*leaf, w *witness) formula {
	return s.substitution(func(f formula) formula {
		l := s.leafOf(f)
		key, start := policy.KeyAndStart(l.Test)
		isPlace := l.isUnknown() || l.onRequest && key == policy.PathKey && start != ""
		if isPlace && !s.holds(f, w) && !slices.ContainsFunc(region, func(own *leaf) bool { return own.Variable == l.Variable }) {
			return never
		}
		return f
	})(f)
}
