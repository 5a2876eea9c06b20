// Package diag is the one form of a message about a place in a user's file: an error
// in a specimen, a profile that does not compile, a warning, or a finding of lint.
package diag

import (
	"fmt"
	"strconv"
	"strings"
)

// A Position is a place in a file. Lines and columns count from 1, and are zero if unknown.
type Position struct {
	File         string
	Line, Column int
}

// String gives FILE:LINE:COLUMN, or as much of it as is known.
func (p Position) String() string {
	text := Printable(p.File)
	if p.Line > 0 {
		text += ":" + strconv.Itoa(p.Line)
	}
	if p.Line > 0 && p.Column > 0 {
		text += ":" + strconv.Itoa(p.Column)
	}
	return text
}

// Severity says whether a diagnostic fails a command.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// The codes of errors that more than one package gives. An error's code is the
// normalized_outcome of a command that it ends.
const (
	BadRequest     = "bad_request"
	BadPolicy      = "bad_policy"
	DeadDeny       = "dead_deny"
	MissingParams  = "missing_params"
	PolicyTooLarge = "policy_too_large"
)

// A Diagnostic says what is wrong or doubtful, where, and what to do about it.
// A pointer to one is an error.
type Diagnostic struct {
	// Code is stable, as scripts and lint comments name it.
	Code     string
	Severity Severity
	Pos      Position
	Message  string
	Hint     string
	// Excerpt is the line at Pos and, below it, a line with a caret.
	Excerpt string
	// Cause is the system's error, if a file could not be read.
	Cause error
}

// Errorf returns a diagnostic of severity [Error].
func Errorf(code string, pos Position, format string, args ...any) *Diagnostic {
	return &Diagnostic{Code: code, Severity: Error, Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// WithHint sets the hint, and returns the diagnostic.
func (d *Diagnostic) WithHint(hint string) *Diagnostic {
	d.Hint = hint
	return d
}

// Error gives "POSITION: MESSAGE; HINT".
func (d *Diagnostic) Error() string {
	text := d.Message
	if place := d.Pos.String(); place != "" {
		text = place + ": " + text
	}
	if d.Hint != "" {
		text += "; " + d.Hint
	}
	return text
}

func (d *Diagnostic) Unwrap() error { return d.Cause }

// Quote makes a user's text safe for a terminal and short enough to read.
func Quote(text string) string {
	const longest = 200
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(text[:longest], "")) + "..."
	}
	return strconv.Quote(text)
}

// Printable quotes text only if a terminal would act on it.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return Quote(text)
	}
	return text
}
