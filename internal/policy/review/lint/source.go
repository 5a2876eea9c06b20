package lint

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// directive starts a comment that lists the codes to silence.
const directive = "sandwitness:ignore"

// sourceFiles holds the lines of each file, by its name.
type sourceFiles map[string][]string

func readFiles(profile *sbpl.Profile) sourceFiles {
	files := sourceFiles{}
	for name, text := range profile.Texts {
		if !sbpl.IsStandIn(name) {
			files[name] = strings.Split(text, "\n")
		}
	}
	return files
}

func (s sourceFiles) line(file string, number int) string {
	if lines := s[file]; number >= 1 && number <= len(lines) {
		return lines[number-1]
	}
	return ""
}

// locate returns where a rule spells out a string, or else where the rule starts.
func (s sourceFiles) locate(rule *policy.Rule, text string) diag.Position {
	from, quoted := rule.Pos.Column-1, `"`+text+`"`
	for number := rule.Pos.Line; text != "" && number <= rule.EndLine; number++ {
		line := s.line(rule.Pos.File, number)
		code, _ := syntax.CutComment(line[min(from, len(line)):])
		if at := strings.Index(code, quoted); at >= 0 {
			return diag.Position{File: rule.Pos.File, Line: number, Column: from + at + 1}
		}
		from = 0
	}
	return rule.Pos
}

// silences looks at the end of the line, and at the comment lines just above it.
func (s sourceFiles) silences(pos diag.Position, code string) bool {
	for number := pos.Line; number >= 1; number-- {
		line := s.line(pos.File, number)
		if number == pos.Line && !strings.Contains(line, directive) {
			continue
		}
		before, comment := syntax.CutComment(line)
		if number < pos.Line && (comment == "" || strings.TrimSpace(before) != "") {
			break
		}
		list, _, _ := strings.Cut(strings.TrimLeft(comment, "; \t"), "--")
		words := strings.FieldsFunc(list, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
		if len(words) > 0 && words[0] == directive && slices.Contains(words[1:], code) {
			return true
		}
	}
	return false
}
