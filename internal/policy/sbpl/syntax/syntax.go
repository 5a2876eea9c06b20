// Package syntax prints and edits SBPL. Text that comes from a user enters through
// [String], [Pattern] or [Comment], so that it stays text whatever it holds:
//
//	syntax.Rule(policy.Allow, "file-read*", syntax.Form("subpath", syntax.Concat(syntax.Param("HOME"), syntax.String(dir))))
package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An Expr is SBPL source. A constant converts to one by itself. A variable does not,
// and should go through a function of this package instead.
type Expr string

// Form writes (head args...), leaving out any argument that is empty.
func Form(head Expr, args ...Expr) Expr {
	words := []string{string(head)}
	for _, arg := range args {
		if arg != "" {
			words = append(words, string(arg))
		}
	}
	return Expr("(" + strings.Join(words, " ") + ")")
}

// MaxLiteral is the longest string that macOS's reader takes.
const MaxLiteral = 1023

// String writes a string that reads back as text. It is one literal, unless macOS would refuse that.
func String(text string) Expr {
	if len(text) > MaxLiteral {
		var parts []Expr
		for part := range slices.Chunk([]byte(text), MaxLiteral) {
			parts = append(parts, String(string(part)))
		}
		return Concat(parts...)
	}
	escaped := strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`)
	return Expr(`"` + Printable(escaped) + `"`)
}

// Pattern writes a regular expression, as #"..." if that form can hold it.
func Pattern(pattern string) Expr {
	if len(pattern) > MaxLiteral || strings.Contains(pattern, `"`) || Printable(pattern) != pattern {
		return String(pattern)
	}
	return Expr(`#"` + pattern + `"`)
}

// QuoteRegex returns a pattern that matches text, as SBPL's regex-quote does.
func QuoteRegex(text string) string {
	quoted := make([]byte, 0, len(text)+8)
	for i := range len(text) {
		if strings.IndexByte(`^.[$()|*+?{\`, text[i]) >= 0 {
			quoted = append(quoted, '\\')
		}
		quoted = append(quoted, text[i])
	}
	return string(quoted)
}

// Symbol writes a name. Each character that could end or alter it becomes _.
func Symbol(name string) Expr {
	return Expr(strings.Map(func(c rune) rune {
		if unprintable(c) || strings.ContainsRune(" ()\";'`,#", c) {
			return '_'
		}
		return c
	}, name))
}

// Param writes the value of a parameter.
func Param(name string) Expr { return Form("param", String(name)) }

// Concat writes the string that parts make together.
func Concat(parts ...Expr) Expr {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part Expr) bool { return part == `""` })
	switch len(parts) {
	case 0:
		return `""`
	case 1:
		return parts[0]
	}
	return Form("string-append", parts...)
}

// PatternAfter writes a regular expression for what starts with the very string
// that start evaluates to, and goes on as pattern.
func PatternAfter(start Expr, pattern string) Expr {
	return Concat(`"^"`, Form("regex-quote", start), String(pattern))
}

// Comment writes text as a comment of one line. Nothing may follow it on that line.
func Comment(text string) Expr { return Expr("; " + Printable(text)) }

// Printable writes as \xHH each byte that a terminal might act on.
func Printable(s string) string {
	if !strings.ContainsFunc(s, unprintable) {
		return s
	}
	var b strings.Builder
	for s != "" {
		c, size := utf8.DecodeRuneInString(s)
		for i := range size {
			if unprintable(c) {
				fmt.Fprintf(&b, `\x%02x`, s[i])
			} else {
				b.WriteByte(s[i])
			}
		}
		s = s[size:]
	}
	return b.String()
}

func unprintable(c rune) bool { return c == utf8.RuneError || !unicode.IsPrint(c) }
