package specimens

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	badRequest     = "bad_request"
	policyTooLarge = "policy_too_large"
)

// Error says where a specimen is wrong, why, and what to do about it.
type Error struct {
	// Outcome is the envelope's normalized_outcome: "bad_request" or
	// "policy_too_large".
	Outcome string
	File    string
	// Line and Column count from 1. They are zero when the fault has no place,
	// as when the file cannot be opened.
	Line    int
	Column  int
	Message string
	Hint    string

	cause error
}

// Error returns "FILE:LINE:COLUMN: MESSAGE; HINT".
func (e *Error) Error() string {
	var b strings.Builder
	b.WriteString(printable(e.File))
	if e.Line > 0 {
		fmt.Fprintf(&b, ":%d", e.Line)
	}
	if e.Column > 0 {
		fmt.Fprintf(&b, ":%d", e.Column)
	}
	b.WriteString(": " + e.Message)
	if e.Hint != "" {
		b.WriteString("; " + e.Hint)
	}
	return b.String()
}

// Unwrap returns the system's error when a file could not be read.
func (e *Error) Unwrap() error { return e.cause }

// quote makes the user's text safe for a terminal and short enough to read.
func quote(text string) string {
	const longest = 200
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(text[:longest], "")) + "..."
	}
	return strconv.Quote(text)
}

// printable quotes text only if a terminal would act on it.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return quote(text)
	}
	return text
}
