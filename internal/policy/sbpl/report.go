package sbpl

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

const (
	maxWarnings = 100
	// maxText bounds the text of a rule or a filter.
	maxText = 240
	// excerptReach is how much of a line is shown on either side of an error.
	excerptReach = 80
)

func position(at scheme.Span) diag.Position {
	if at.Source == nil {
		return diag.Position{}
	}
	line, column := at.Position()
	return diag.Position{File: at.Source.Name, Line: line, Column: column}
}

// text returns a form as it is shown to a person.
func (c *compiler) text(at scheme.Span) string {
	c.in.Step(min(int(at.End-at.Start), 16*maxText) / 8)
	text := syntax.Printable(at.OneLine(maxText))
	c.in.Allocate(len(text))
	return text
}

type warningKey struct {
	at   scheme.Span
	code string
}

// warn gives one warning for a place, however often it is evaluated. The words
// are made on demand because spelling hints are slow.
func (c *compiler) warn(at scheme.Span, code string, words func() (message, hint string)) {
	key := warningKey{at, code}
	if c.warned[key] || len(c.warned) > maxWarnings {
		return
	}
	c.warned[key] = true
	message, hint := words()
	if len(c.warned) > maxWarnings {
		code = TooManyWarnings
		message, hint = fmt.Sprintf("only the first %d warnings are listed", maxWarnings), "mend those, and check again"
	}
	warning := diagnose(&scheme.Error{Span: at, Message: message, Hint: hint})
	warning.Code, warning.Severity = code, diag.Warning
	if !isSilenced(at, code) {
		c.profile.Warnings = append(c.profile.Warnings, *warning)
	}
}

func isSilenced(at scheme.Span, code string) bool {
	if at.Source == nil || !strings.Contains(at.Source.Text, syntax.Ignore) {
		return false
	}
	return slices.Contains(syntax.IgnoredAt(strings.Split(at.Source.Text, "\n"), position(at).Line), code)
}

// suggest returns a spelling hint, or else the given advice.
func suggest(name string, known []string, otherwise string) string {
	if nearest := spelling.Nearest(name, known); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return otherwise
}

func noVersion(at scheme.Span) *scheme.Error {
	return &scheme.Error{
		Span:    at,
		Message: "no version specified",
		Hint:    "start the profile with (version 1), or if this is a fragment give the file that does first",
	}
}

// refusal turns the end of a failed evaluation into the error that a person sees.
func (c *compiler) refusal(failure *scheme.Error) *Error {
	missing := slices.Sorted(maps.Keys(c.missing))
	if len(missing) > 0 {
		failure = c.missingParams(missing)
	} else if name, ok := failure.Culprit.(*unknown); ok {
		failure = c.unbound(name)
	}
	err := &Error{Diagnostic: diagnose(failure), ParamsMissing: missing, Imports: c.profile.Imports, Fallbacks: c.fallbacks}
	for _, name := range slices.Sorted(maps.Keys(c.asked)) {
		if _, isSet := c.lookupParam(name); !isSet && !c.missing[name] {
			err.ParamsOptional = append(err.ParamsOptional, name)
		}
	}
	if IsApplesFile(err.Pos.File) && err.Code == diag.BadPolicy && len(missing) == 0 {
		err.Hint = "Sandwitness's model cannot read this file of Apple's, so it predicts nothing; on a Mac, run, test, exec and app run still enforce the profile"
	}
	err.Cause, err.ParamMistyped = c.unreadable, c.mistyped
	if len(missing) > 0 || c.mistyped != "" {
		err.Code = diag.MissingParams
	}
	return err
}

func (c *compiler) missingParams(names []string) *scheme.Error {
	message := "missing parameter "
	if len(names) > 1 {
		message = "missing parameters "
	}
	hint := fmt.Sprintf("pass -D %.80s=VALUE, or set it under params in the specimen", names[0])
	for _, given := range slices.Sorted(maps.Keys(c.options.Params)) {
		if !c.wasAsked(given) && spelling.Nearest(names[0], []string{given}) != "" {
			hint += fmt.Sprintf(" (%s is given, and never used)", given)
			break
		}
	}
	return &scheme.Error{Span: c.firstMissing, Message: fmt.Sprintf("%s%.1000s", message, strings.Join(names, ", ")), Hint: hint}
}

func diagnose(failure *scheme.Error) *diag.Diagnostic {
	d := diag.Errorf(diag.BadPolicy, position(failure.Span), "%s", syntax.Printable(failure.Message)).WithHint(syntax.Printable(failure.Hint))
	if failure.Limit {
		d.Code = diag.PolicyTooLarge
	}
	if source := failure.Span.Source; source != nil {
		d.Excerpt = Excerpt(source.Text, int(failure.Span.Start))
	}
	return d
}

// Excerpt returns the line of text around a byte offset and, below it, a line with a caret.
func Excerpt(text string, offset int) string {
	if text == "" {
		return ""
	}
	before := text[max(0, offset-excerptReach):offset]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ := strings.Cut(text[offset:min(len(text), offset+excerptReach)], "\n")
	show := func(s string) string {
		return syntax.Printable(strings.ReplaceAll(strings.ToValidUTF8(s, ""), "\t", " "))
	}
	before = show(before)
	return before + show(after) + "\n" + strings.Repeat(" ", utf8.RuneCountInString(before)) + "^"
}
