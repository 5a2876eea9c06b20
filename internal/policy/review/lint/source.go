package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// sourceFiles holds each file by its name.
type sourceFiles map[string]*sourceFile

type sourceFile struct {
	lines []string
	// quoted holds the places of each string, in order. It is made when first needed.
	quoted map[string][]diag.Position
	// silenced holds the codes that comments silence on the lines asked about so far.
	silenced map[int][]string
}

func readFiles(profile *sbpl.Profile) sourceFiles {
	files := sourceFiles{}
	for name, text := range profile.Texts {
		if !sbpl.IsStandIn(name) {
			files[name] = &sourceFile{lines: strings.Split(text, "\n"), silenced: map[int][]string{}}
		}
	}
	return files
}

func (s sourceFiles) line(file string, number int) string {
	if f := s[file]; f != nil && number >= 1 && number <= len(f.lines) {
		return f.lines[number-1]
	}
	return ""
}

// locate returns where a rule spells out a string, or else where the rule starts.
func (s sourceFiles) locate(rule *policy.Rule, text string) diag.Position {
	file := s[rule.Pos.File]
	if file == nil || text == "" {
		return rule.Pos
	}
	if file.quoted == nil {
		file.findStrings(rule.Pos.File)
	}
	places := file.quoted[text]
	i, _ := slices.BinarySearchFunc(places, rule.Pos, func(a, b diag.Position) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if i < len(places) && places[i].Line <= rule.EndLine {
		return places[i]
	}
	return rule.Pos
}

// findStrings notes all text that stands between two quotes.
func (f *sourceFile) findStrings(name string) {
	f.quoted = map[string][]diag.Position{}
	for i, line := range f.lines {
		code, _ := syntax.CutComment(line)
		pieces := strings.Split(code, `"`)
		column := len(pieces[0]) + 1
		for _, piece := range pieces[1:max(len(pieces)-1, 1)] {
			f.quoted[piece] = append(f.quoted[piece], diag.Position{File: name, Line: i + 1, Column: column})
			column += len(piece) + 1
		}
	}
}

// silences looks at the end of the line, and at the comment lines just above it.
func (s sourceFiles) silences(pos diag.Position, code string) bool {
	file := s[pos.File]
	if file == nil {
		return false
	}
	codes, known := file.silenced[pos.Line]
	if !known {
		codes = syntax.IgnoredAt(file.lines, pos.Line)
		file.silenced[pos.Line] = codes
	}
	return slices.Contains(codes, code)
}
