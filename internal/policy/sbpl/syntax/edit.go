package syntax

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const lineWidth = 130

// tokens matches a comment, a regular expression, a character, a string, a parenthesis
// or an atom. It is compiled on demand, to keep it out of every program's start.
var tokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`;.*|#!.*|#\|(?s:.*?)\|#|#"[^"]*"|#\\.|"(?s:[^"\\]|\\.)*"?|[()]|[^\s()";]+`)
})

// Append returns a profile with each of lines added on a line of its own, where
// no comment at the profile's end can swallow it.
func Append(profile string, lines ...Expr) string {
	var text strings.Builder
	text.WriteString(profile)
	if profile != "" && !strings.HasSuffix(profile, "\n") {
		text.WriteByte('\n')
	}
	for _, line := range lines {
		text.WriteString(string(line) + "\n")
	}
	return text.String()
}

// Rename replaces a name wherever it is code, and not in strings or comments.
// Every line keeps its number.
func Rename(profile string, from, to Expr) string {
	return tokens().ReplaceAllStringFunc(profile, func(token string) string {
		if token == string(from) {
			return string(to)
		}
		return token
	})
}

// CutComment splits a line before its first semicolon outside a string.
func CutComment(line string) (code, comment string) {
	for _, at := range tokens().FindAllStringIndex(line, -1) {
		if line[at[0]] == ';' {
			return line[:at[0]], line[at[0]:]
		}
	}
	return line, ""
}

// Comments returns the start and the end of each comment that runs from a semicolon to the end of its line.
func Comments(profile string) [][]int {
	return slices.DeleteFunc(tokens().FindAllStringIndex(profile, -1), func(at []int) bool { return profile[at[0]] != ';' })
}

// Unclosed reports whether a profile ends inside a form.
func Unclosed(profile string) bool {
	depth := 0
	for _, token := range tokens().FindAllString(profile, -1) {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return depth > 0
}

// Forms returns the outermost forms and comments of a profile, as they are written.
// A quote mark before a list comes as a form of its own.
func Forms(profile string) []Expr {
	var forms []Expr
	start, depth := 0, 0
	for _, at := range tokens().FindAllStringIndex(profile, -1) {
		if depth == 0 {
			start = at[0]
		}
		switch profile[at[0]:at[1]] {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 {
			forms = append(forms, Expr(profile[start:at[1]]))
		}
	}
	return forms
}

// Wrap spreads a long form that this package wrote over several lines.
func Wrap(form Expr) Expr {
	var lines []string
	for _, word := range words(form) {
		switch last := len(lines) - 1; {
		case last < 0:
			lines = append(lines, string(word))
		case len(lines[last])+len(word) >= lineWidth:
			lines = append(lines, "  "+string(word))
		default:
			lines[last] += " " + string(word)
		}
	}
	return Expr(strings.Join(lines, "\n"))
}

// words splits a form only as far as is needed for each piece to fit a line.
func words(form Expr) []Expr {
	if len(form) < lineWidth || form[0] != '(' {
		return []Expr{form}
	}
	var pieces []Expr
	for _, element := range Forms(string(form[1 : len(form)-1])) {
		pieces = append(pieces, words(element)...)
	}
	pieces[0] = "(" + pieces[0]
	pieces[len(pieces)-1] += ")"
	return pieces
}
