// Package report shows results to people.
package report

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// A style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "33"
	purple style = "35"
)

// A span is text in one style.
type span struct {
	style style
	text  string
}

// A Terminal prints views. All text passes through line, which escapes it, so
// nothing from a specimen, a policy or a runner can drive the terminal.
type Terminal struct {
	out    *bufio.Writer
	colour bool
}

// NewTerminal prints to w, in colour if that is a terminal and NO_COLOR is not set.
func NewTerminal(w io.Writer) *Terminal {
	return &Terminal{out: bufio.NewWriter(w), colour: takesEscapes(w) && os.Getenv("NO_COLOR") == ""}
}

func takesEscapes(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Flush writes what is buffered, and returns the first error of any write.
func (t *Terminal) Flush() error { return t.out.Flush() }

func (t *Terminal) indented(indent, message string) {
	for line := range strings.Lines(message) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", " ")
		t.line(span{plain, indent + line})
	}
}

func (t *Terminal) line(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		if t.colour && s.style != plain && s.text != "" {
			line.WriteString("\x1b[" + string(s.style) + "m" + Escape(s.text) + "\x1b[0m")
		} else {
			line.WriteString(Escape(s.text))
		}
	}
	_, _ = t.out.WriteString(strings.TrimRight(line.String(), " ") + "\n") // Flush reports it.
}

// widestColumn keeps one long path from pushing every other line's columns away.
const widestColumn = 48

// aligned pads cells to their columns, leaving out a column that is empty throughout.
func aligned(rows [][]span) [][]span {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(width(cell.text), widestColumn))
		}
	}
	return envelope.Map(rows, func(cells []span) []span {
		spans := []span{{plain, "  "}}
		for i, cell := range cells {
			if widths[i] > 0 {
				padding := max(widths[i]-width(cell.text), 0) + 2
				spans = append(spans, cell, span{plain, strings.Repeat(" ", padding)})
			}
		}
		return spans
	})
}

// table prints rows in columns.
func (t *Terminal) table(rows [][]span) {
	for _, row := range aligned(rows) {
		t.line(row...)
	}
}

// listing prints a row for each item, or else the text none.
func listing[T any](t *Terminal, items []T, none string, row func(T) []span) {
	if len(items) == 0 {
		t.line(span{plain, none})
	}
	t.table(envelope.Map(items, row))
}

func width(text string) int { return utf8.RuneCountInString(Escape(text)) }

// Escape spells out control characters, bidirectional overrides and invalid UTF-8.
func Escape(text string) string {
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if invalid := r == utf8.RuneError && size == 1; invalid || !unicode.IsGraphic(r) {
			quoted := strconv.QuoteToASCII(text[:size])
			escaped.WriteString(quoted[1 : len(quoted)-1])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// count is "1 step" or "2 steps".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
