package report

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// Fail prints an error on stderr, under a label.
func Fail(label string, err error) {
	t := NewTerminal(os.Stderr)
	defer t.Flush()
	t.message(label, err.Error())
	if fault, ok := errors.AsType[*diag.Diagnostic](err); ok {
		t.excerpt(*fault, red)
	}
}

// Note prints on stderr, for a command whose stdout is a program's or a policy's.
func Note(notes ...string) {
	t := NewTerminal(os.Stderr)
	defer t.Flush()
	for _, note := range notes {
		t.message("note", note)
	}
}

func (t *Terminal) message(label, text string) {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	t.line(span{red, "sandwitness: " + label + ": "}, span{plain, first})
	t.indented("  ", rest)
}

func (t *Terminal) warnings(warnings []string) {
	for _, warning := range warnings {
		t.line(span{yellow, "warning: "}, span{plain, warning})
	}
}

// diagnostic starts with FILE:LINE:COLUMN, which editors can jump to.
func (t *Terminal) diagnostic(d diag.Diagnostic) {
	colour := yellow
	if d.Severity == diag.Error {
		colour = red
	}
	t.line(span{bold, d.Pos.String() + ": "}, span{colour, string(d.Severity) + ": "}, span{plain, d.Message}, span{dim, " [" + d.Code + "]"})
	t.excerpt(d, colour)
	if d.Hint != "" {
		t.line(span{plain, "  hint: " + d.Hint})
	}
}

func (t *Terminal) excerpt(d diag.Diagnostic, colour style) {
	if source, caret, ok := strings.Cut(d.Excerpt, "\n"); ok {
		number := strconv.Itoa(d.Pos.Line)
		t.line(span{dim, "  " + number + " | "}, span{plain, source})
		t.line(span{dim, "  " + strings.Repeat(" ", len(number)) + " | "}, span{colour, caret})
	}
}
