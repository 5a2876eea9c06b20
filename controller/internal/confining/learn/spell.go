package learn

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

var filterNames = [...]string{policy.Literal: "literal", policy.Prefix: "prefix", policy.Subpath: "subpath"}

func (p Places) filter(g grant, use *purpose) string {
	if use == looking && g.match == policy.Literal {
		for _, param := range []string{"CWD", "HOME"} {
			if g.path != p[param] && policy.Within(p[param], g.path) {
				return `(path-ancestors (` + strings.ToLower(param) + ` ""))`
			}
		}
	}
	param, rest := p.split(g.path)
	var parts []string
	for _, part := range p.splitAtUser(rest) {
		parts = append(parts, sbpl.Quote(part))
	}
	text := strings.Join(parts, " (user) ")
	if len(parts) > 1 {
		text = "(string-append " + text + ")"
	}
	if param != "" {
		text = "(" + strings.ToLower(param) + " " + text + ")"
	}
	if g.match == randomName {
		return `(regex (string-append "^" (regex-quote ` + text + `) "` + strings.Repeat("[^/]", 8) + `$"))`
	}
	return "(" + filterNames[g.match] + " " + text + ")"
}

// splitAtUser splits a path where the user's name is a word of it, as in /var/mail/NAME.
func (p Places) splitAtUser(name string) []string {
	user := path.Base(p["HOME"])
	if slices.Contains([]string{".", "/", "home", "root", "tmp"}, user) {
		return []string{name}
	}
	word, err := regexp.Compile(`\b` + regexp.QuoteMeta(user) + `\b`)
	if err != nil { // The name is not UTF-8.
		return strings.Split(name, user)
	}
	return word.Split(name, -1)
}
