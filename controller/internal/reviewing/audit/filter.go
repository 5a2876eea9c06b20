package audit

import (
	"regexp"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A speller writes the arguments of path filters as SBPL expressions.
type speller interface {
	path(text policy.Text) string
	regex(pattern string) string
}

// write turns a compiled filter back into SBPL.
func write(filter policy.Filter, s speller) string {
	form := func(head string, parts ...policy.Filter) string {
		written := envelope.Map(parts, func(part policy.Filter) string { return write(part, s) })
		return "(" + head + " " + strings.Join(written, " ") + ")"
	}
	switch f := filter.(type) {
	case policy.All:
		return form("require-all", f...)
	case policy.Any:
		return form("require-any", f...)
	case policy.Not:
		return form("require-not", f.Filter)
	case policy.UnixSocket:
		if f.Path != nil {
			return form(strings.Trim(policy.UnixSocket{Remote: f.Remote}.String(), "()"), f.Path)
		}
	case policy.Fixed:
		// No fresh process holds an extension.
		if f.Value {
			return `(require-not (extension "none"))`
		}
		return `(extension "none")`
	case policy.Text:
		if f.Key == policy.PathKey {
			head, _, _ := strings.Cut(f.String(), " ")
			return head + " " + s.path(f) + ")"
		}
	case *policy.Regex:
		if f.Key == policy.PathKey {
			return "(regex " + s.regex(f.Pattern) + ")"
		}
		return "(" + f.Key + "-regex " + sbpl.Quote(f.Pattern) + ")"
	}
	return filter.String()
}

// branches splits a pattern at its outermost bars, and each part into tokens:
// a quoted character, a class, or any other character.
func branches(pattern string) [][]string {
	token := regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|.`)
	all, depth := [][]string{nil}, 0
	for _, t := range token.FindAllString(pattern, -1) {
		depth += nesting(t)
		if t == "|" && depth == 0 {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], t)
		}
	}
	return all
}

func nesting(token string) int {
	switch token {
	case "(":
		return 1
	case ")":
		return -1
	}
	return 0
}
