package scratch

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sandwitness/sandwitness/internal/shell"
)

// plainWord matches text that means itself wherever it stands in a shell script.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:@%+,-]+$`)

// Script substitutes the run's variables in a shell script, and leaves the shell's own alone.
//
// A value with a space or a quote is never put into the script. It is assigned to a shell
// variable at the start, and that is referred to. So even where the quoting is misread, as it
// can be in a here-document, the value cannot become code.
func (d *Dir) Script(script string) string {
	var assignments, out strings.Builder
	var state quoting
	for i := 0; i < len(script); {
		escaped := strings.HasPrefix(script[i:], "$${")
		start := i
		if escaped {
			start++
		}
		reference, value := d.variableAt(script[start:])
		switch {
		case reference == "":
			n := state.advance(script, i)
			out.WriteString(script[i : i+n])
			i += n
			continue
		case escaped:
			out.WriteString(reference)
		case plainWord.MatchString(value):
			out.WriteString(value)
		default:
			name := fmt.Sprintf("sandwitness_%d", i)
			fmt.Fprintf(&assignments, "%s=%s; ", name, shell.Quote(value))
			out.WriteString(state.refer(name))
		}
		i = start + len(reference)
	}
	return assignments.String() + out.String()
}

// variableAt returns the ${NAME} that text starts with and its value, if that is one of ours.
func (d *Dir) variableAt(text string) (reference, value string) {
	if strings.HasPrefix(text, "${") {
		for name, value := range d.Variables {
			if reference := "${" + name + "}"; strings.HasPrefix(text, reference) {
				return reference, value
			}
		}
	}
	return "", ""
}

// quoting holds the characters that will close what is open at a place in a script, the innermost last.
type quoting []byte

func (q *quoting) closer() byte {
	if len(*q) == 0 {
		return 0
	}
	return (*q)[len(*q)-1]
}

// refer returns what expands a shell variable to exactly its value here.
func (q *quoting) refer(name string) string {
	if q.closer() == '\'' {
		return `'"$` + name + `"'`
	}
	// This form is one word both inside double quotes and outside them.
	return "${" + name + `+"$` + name + `"}`
}

// advance takes in the character at script[i], and returns how many bytes it used.
func (q *quoting) advance(script string, i int) int {
	c, closer := script[i], q.closer()
	inDoubleQuotes := closer == '"'
	switch {
	case c == closer && closer != 0:
		*q = (*q)[:len(*q)-1]
	case closer == '\'' || closer == '\n':
	case c == '\\':
		return min(2, len(script)-i)
	case c == '"' || c == '`' || c == '\'' && !inDoubleQuotes:
		*q = append(*q, c)
	case c == '(' && (!inDoubleQuotes || script[i-1] == '$'):
		*q = append(*q, ')')
	case c == '#' && !inDoubleQuotes && (i == 0 || strings.IndexByte(" \t\n;", script[i-1]) >= 0):
		*q = append(*q, '\n')
	}
	return 1
}
