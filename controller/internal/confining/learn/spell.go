package learn

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// filters writes a grant as SBPL. The functions that it calls are those of builtin:common/learned.
func (f *folding) filters(g grant, operation policy.Operation) []syntax.Expr {
	places := f.Places
	if !f.nothingDeniedBelow(operation, "/") {
		// Started elsewhere, a grant on CWD could meet one of those denials.
		places = places.without("CWD")
	}
	filters := []syntax.Expr{places.filter(g, operation)}
	// "app run" gives each run a new TMPDIR, and what was in this one stays where it is.
	if param, rest := places.split(g.path); param == "TMPDIR" && g.shape == "" && rest != "" && !f.made[places[param]+pathsDownTo(rest)[0]] {
		filters = append(filters, places.without(param).filter(g, operation))
	}
	return filters
}

func (p Places) without(param string) Places {
	rest := maps.Clone(p)
	rest[param] = "/" // Nothing is spelled from the root.
	return rest
}

func (p Places) filter(g grant, operation policy.Operation) (filter syntax.Expr) {
	if operation == looking.operation && !g.isWide() {
		for _, param := range []string{"CWD", "HOME", "TMPDIR"} {
			if g.path != p[param] && policy.Within(p[param], g.path) {
				return syntax.Form("path-ancestors", under(param, `""`))
			}
		}
	}
	if g.shape != "" {
		filter = syntax.Form("temporary", p.spell(g.path), syntax.String(string(g.shape)))
	} else {
		printer := syntax.Printer{Path: func(text policy.Text) syntax.Expr { return p.spell(text.Value) }}
		filter = printer.Filter(policy.Text{Key: policy.PathKey, Match: g.match, Value: g.path})
	}
	// In the home directory, a hidden name would be one of the user's settings.
	if param, rest := p.split(g.path); param == "CWD" && (g.isWide() || strings.HasPrefix(rest, "/.")) {
		return syntax.Form("in-project", filter)
	}
	return filter
}

// spell writes a path so that it suits another user, and another working directory.
func (p Places) spell(name string) syntax.Expr {
	param, rest := p.split(name)
	var parts []syntax.Expr
	for _, part := range p.splitAtUser(rest) {
		parts = append(parts, "(user-name)", syntax.String(part))
	}
	if param == "" {
		return syntax.Concat(parts[1:]...)
	}
	return under(param, syntax.Concat(parts[1:]...))
}

// under puts a parameter before a path.
func under(param string, rest syntax.Expr) syntax.Expr {
	return syntax.Form(syntax.Symbol("from-"+strings.ToLower(param)), rest)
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
