package learn

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// filter writes a grant as an SBPL filter.
func (p Places) filter(g grant, use *purpose) syntax.Expr {
	if use == looking && g.match == policy.Literal {
		for _, param := range []string{"CWD", "HOME"} {
			if g.path != p[param] && policy.Within(p[param], g.path) {
				return syntax.Form("path-ancestors", under(param, `""`))
			}
		}
	}
	if g.match == randomName {
		return syntax.Form("regex", syntax.PatternAfter(p.spell(g.path), strings.Repeat("[^/]", 8)+"$"))
	}
	printer := syntax.Printer{Path: func(text policy.Text) syntax.Expr { return p.spell(text.Value) }}
	return printer.Filter(policy.Text{Key: policy.PathKey, Match: g.match, Value: g.path})
}

// spell writes a path so that it suits another user, and another working directory.
func (p Places) spell(name string) syntax.Expr {
	param, rest := p.split(name)
	var parts []syntax.Expr
	for _, part := range p.splitAtUser(rest) {
		parts = append(parts, "(user)", syntax.String(part))
	}
	if param == "" {
		return syntax.Concat(parts[1:]...)
	}
	return under(param, syntax.Concat(parts[1:]...))
}

// under calls the function in [definitions] that puts a parameter before a path.
func under(param string, rest syntax.Expr) syntax.Expr {
	return syntax.Form(syntax.Symbol(strings.ToLower(param)), rest)
}

func (p Places) namesUser(name string) bool { return len(p.splitAtUser(name)) > 1 }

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
