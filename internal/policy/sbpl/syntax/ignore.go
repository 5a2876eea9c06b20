package syntax

import (
	"strings"
	"unicode"
)

// Ignore starts a comment that lists the codes of the findings to silence.
const Ignore = "sandwitness:ignore"

// IgnoredAt returns the codes that comments silence on a line, counted from 1. It looks
// at the end of the line, and at the comment lines just above it.
func IgnoredAt(lines []string, line int) (codes []string) {
	for number := line; number >= 1 && number <= len(lines); number-- {
		before, comment := CutComment(lines[number-1])
		if number < line && (comment == "" || strings.TrimSpace(before) != "") {
			break
		}
		codes = append(codes, ignoredBy(comment)...)
	}
	return codes
}

// IgnoredAnywhere returns the codes that any comment in a profile silences.
func IgnoredAnywhere(profile string) (codes []string) {
	if !strings.Contains(profile, Ignore) {
		return nil
	}
	for _, at := range Comments(profile) {
		codes = append(codes, ignoredBy(profile[at[0]:at[1]])...)
	}
	return codes
}

func ignoredBy(comment string) []string {
	list, _, _ := strings.Cut(strings.TrimLeft(comment, "; \t"), "--")
	words := strings.FieldsFunc(list, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	if len(words) == 0 || words[0] != Ignore {
		return nil
	}
	return words[1:]
}
