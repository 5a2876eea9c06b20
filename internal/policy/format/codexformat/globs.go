package codexformat

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// addGlobs denies what each glob matches, and all that is below that. It returns the globs as physical paths, to their first wildcards.
func (c *compiler) addGlobs(globs []place, plain places) (guarded []string) {
	if len(globs) > 0 && c.OS() == "linux" {
		c.Trap(globs[0].key, globAtLaunch, "on Linux, Codex hides only the files that match a glob as a command starts: not later ones, and not what is in a folder that matches",
			"deny a secret or its folder by its exact path too")
	}
	for _, g := range globs {
		start, wild := agent.SplitGlob(g.written, g.below)
		c.checkBraces(g.entry, start)
		if start == "/" && c.OS() == "linux" {
			c.Warn(g.key, cannotStart, g.key.Text+" would search the whole disk, and on Linux Codex then fails to start any command", "start the glob in a folder, such as ~/")
		}
		patterns, isExact := simplify(wild)
		var matches, files policy.Any
		for i, pattern := range patterns {
			if i > 0 && !c.fits(g.key, start+pattern) {
				return nil
			}
			matches = append(matches, c.Glob(g.key, start, pattern, true))
			files = append(files, c.Glob(g.key, start, pattern, false))
			c.findOpenFolder(g, start, pattern, globs, plain)
		}
		var filter policy.Filter = matches
		if !isExact {
			const why = "a set that starts with ! or ^, a backslash and braces within braces are not modelled"
			filter = agent.Perhaps(start+"/"+wild, why, matches)
			c.Warn(g.key, agent.UnmodelledKey, g.key.Text+": "+why+", so what it may match is unknown, and is denied", "write the glob with *, ?, [a-z] and {a,b}")
		}
		if c.OS() == "linux" {
			kept := agent.Perhaps("it is a file as the command starts", "Codex hides only the files that match as a command starts", files)
			if !isExact {
				kept = policy.All{kept, filter}
			}
			c.DenyInPart(g.key, filter, kept, agent.Read, agent.Write)
		} else {
			c.Deny(g.key, filter, agent.Read, agent.Write)
		}
		folder := c.Resolve(start).Path
		if guarded = append(guarded, path.Join(folder, "*")); wild == "**" {
			c.findShadowed(g, folder, plain)
		}
	}
	return guarded
}

// findOpenFolder reports a glob such as ~/.ssh*, which names a folder once its stars are taken out.
func (c *compiler) findOpenFolder(glob place, start, pattern string, globs []place, plain places) {
	if c.OS() != "linux" || strings.Trim(path.Base(pattern), "*") == "" {
		return
	}
	name := path.Join(start, strings.NewReplacer("**/", "", "*", "").Replace(pattern))
	hidesItsFiles := func(other place) bool {
		written := path.Join(other.written, other.below)
		return written == name+"/**" || written == path.Join(start, pattern, "**")
	}
	if found := c.Resolve(name); found.Exists && found.Vnode == policy.Directory && plain.at(found.Path) != deny && !slices.ContainsFunc(globs, hidesItsFiles) {
		c.Dead(diag.Warning, glob.key, globAtLaunch, glob.key.Text+" protects nothing in the folder "+diag.Quote(name)+": on Linux, Codex hides only the files that match",
			"deny the folder by its exact path")
	}
}

// findShadowed reports the grants in a folder that a glob denies whole.
func (c *compiler) findShadowed(glob place, folder string, plain places) {
	var inside []string
	for physical := range plain.named {
		if physical != folder && policy.Within(physical, folder) && plain.named[physical].access != deny {
			inside = append(inside, physical)
		}
	}
	if len(inside) > 0 {
		grant := plain.named[slices.Min(inside)].key
		c.Trap(grant, shadowedRule, fmt.Sprintf("%s gives nothing: a denied glob beats a longer path, and there is %s", grant.Text, glob.key.Text),
			"deny the folder without /**")
	}
}

// mostAlternatives is how many patterns the braces of one glob may stand for.
const mostAlternatives = 64

// simplify rewrites a glob as patterns with no braces. If they are not exact, they match more than it does.
func simplify(glob string) (patterns []string, isExact bool) {
	patterns = []string{""}
	appendEach := func(endings ...string) {
		var longer []string
		for _, pattern := range patterns {
			for _, ending := range endings {
				longer = append(longer, pattern+ending)
			}
		}
		patterns = longer
	}
	for {
		at := firstOf(glob, "{", `\`, "[!", "[^", "[]")
		if appendEach(glob[:at]); at == len(glob) {
			return patterns, true
		}
		inner, rest, isClosed := strings.Cut(glob[at+1:], "}")
		choices := strings.Split(inner, ",")
		isInSet := strings.LastIndex(glob[:at], "[") > strings.LastIndex(glob[:at], "]")
		if isInSet {
			return []string{"**"}, false
		}
		if glob[at] != '{' || !isClosed || strings.ContainsAny(inner, `{\[`) || len(patterns)*len(choices) > mostAlternatives {
			appendEach("**")
			return patterns, false
		}
		appendEach(choices...)
		glob = rest
	}
}

// firstOf returns where the first of some marks is in a text, or else its length.
func firstOf(text string, marks ...string) int {
	for at := range len(text) {
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(text[at:], mark) }) {
			return at
		}
	}
	return len(text)
}
