package learn

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// guard writes the denials that end a new profile. They are those of the built-in profiles.
func (r *Run) guard() string {
	git := importOf("no-git")
	if slices.ContainsFunc(r.accesses, func(a access) bool { return a.writes() && strings.Contains(a.subject.Path, "/.git/") }) {
		git = importOf("git-guard") // It works in a repository, where only what runs commands is shut.
	}
	return syntax.Append("", "", syntax.Comment("Secrets stay shut, and so does what git, a shell or an editor would run unasked"),
		git, importOf("unasked"), importOf("dotenv"), importOf("secrets"))
}

func (a access) writes() bool { return purposeOf(a) == writing || purposeOf(a) == updating }

// denials compiles a guard into a policy that allows all else.
func denials(guard string, places Places) (*policy.Policy, error) {
	return compile("guard", "(version 1)(allow default)"+string(importOf("names"))+guard, places)
}

// exceptions writes the rules that follow the guard, for what the run did in spite of it.
func (f *folding) exceptions(accesses []access, guard *policy.Policy) string {
	if len(accesses) == 0 {
		return ""
	}
	narrow := *f
	narrow.guard = guard
	grants := narrow.fold(accesses)
	lines := []syntax.Expr{"", syntax.Comment("The run used these all the same, so they are open. Remove any that it should not have")}
	for _, p := range purposes {
		if len(grants[p]) == 0 {
			continue
		}
		var narrower []syntax.Expr
		if p == writing {
			// The guard denies these by name, which only a rule that names them can beat.
			narrower = []syntax.Expr{"file-write-create", "file-write-data", "file-write-mode", "file-write-unlink"}
		}
		lines = append(lines, f.rule(p, grants[p], narrower...)...)
		if p != looking {
			var shown []string
			for _, g := range grants[p] {
				shown = append(shown, f.shownGrant(g))
			}
			f.run.note("it may %s %q, which built-in profiles keep shut, as credentials, secrets or settings that run commands", p.verb, shown)
		}
	}
	return syntax.Append("", lines...)
}
