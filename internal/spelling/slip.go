package spelling

import (
	"slices"
	"strings"
)

// Slip returns the known name that name is a typing slip for, or "". It is far stricter than
// [Nearest], as its answer is a reason to refuse: a name that may well be another real one is no slip.
func Slip(name string, known []string) string {
	if len(name) > longestWord {
		return ""
	}
	name = plain(name)
	if i := slices.IndexFunc(known, func(other string) bool { return plain(other) == name }); i >= 0 {
		return known[i]
	}
	best, fewest := "", 3
	for _, candidate := range known {
		other := plain(candidate)
		if max(len(other)-len(name), len(name)-len(other)) >= fewest {
			continue
		}
		if edits := distance(name, other, true); edits < fewest && isSlip(name, other, edits, known) {
			best, fewest = candidate, edits
		}
	}
	return best
}

// plain ignores case, and which mark is between words.
func plain(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

func words(name string) []string { return strings.Split(strings.TrimRight(name, "*"), "-") }

// isSlip judges a name that is one or two edits from another.
func isSlip(name, other string, edits int, known []string) bool {
	const shortName, longWord = 3, 7
	if len(other) <= shortName {
		// Names such as uid and gid are all close to each other, so only two swapped letters count.
		return edits == 1 && distance(name, other, false) == 2
	}
	written, meant := words(name), words(other)
	if len(written) != len(meant) {
		return edits == 1 && len(name) > 1
	}
	for i, word := range written {
		switch {
		case word == meant[i]:
		case isAnotherOfASeries(word, meant[i]), isWordOf(known, word):
			return false
		case len(meant[i]) < longWord && distance(word, meant[i], true) > 1:
			return false
		}
	}
	return true
}

// isAnotherOfASeries holds for the last words of DIR_A and DIR_B, and for PORT1 and PORT2.
func isAnotherOfASeries(a, b string) bool {
	const digits = "0123456789"
	return len(a) == 1 && len(b) == 1 || strings.TrimRight(a, digits) == strings.TrimRight(b, digits)
}

// isWordOf tells a word that was chosen, as get in place of set, from one that was mistyped.
func isWordOf(known []string, word string) bool {
	return slices.ContainsFunc(known, func(name string) bool { return slices.Contains(words(plain(name)), word) })
}
