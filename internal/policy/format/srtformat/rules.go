package srtformat

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// A rule is one of Claude Code's permission rules, such as Read(./.env).
type rule struct {
	value
	tool, argument string
	denies         bool
}

// rulesIn returns the rules of a list, but for those that Claude Code skips as malformed.
func (c *compiler) rulesIn(permissions layers, list string) (rules []rule) {
	for _, item := range permissions.all(list) {
		tool, rest, hasArgument := strings.Cut(item.Text, "(")
		argument, isClosed := strings.CutSuffix(rest, ")")
		r := rule{item, tool, argument, list == "deny"}
		if item.Kind != document.String || tool == "" || hasArgument != isClosed || strings.ContainsAny(tool, ") ") || slices.Contains([]string{"read", "edit"}, tool) {
			c.reportUseless(r, ignoredRule, "is malformed, so Claude Code skips it", "write it as Tool or Tool(argument), such as Read(./.env)")
			continue
		}
		rules = append(rules, r)
	}
	return rules
}

// gatherRules adds the paths of the permission rules to the lists if the sandbox is on, and returns their hosts.
func (c *compiler) gatherRules(permissions layers, sandboxIsOn bool) (allowedHosts, deniedHosts []value) {
	rules := slices.Concat(c.rulesIn(permissions, "allow"), c.rulesIn(permissions, "deny"))
	for _, r := range rules {
		c.checkRule(r, rules)
		isHost, isPath := r.tool == "WebFetch" && strings.HasPrefix(r.argument, "domain:"), r.argument != ""
		switch {
		case sandboxIsOn && isHost && r.denies:
			deniedHosts = append(deniedHosts, r.value)
		case sandboxIsOn && isHost:
			allowedHosts = append(allowedHosts, r.value)
			continue
		case sandboxIsOn && isPath && r.tool == "Read" && r.denies:
			c.denyRead = append(c.denyRead, c.denyEntries(r)...)
		case sandboxIsOn && isPath && r.tool == "Edit" && r.denies:
			c.denyWrite = append(c.denyWrite, c.denyEntries(r)...)
		case sandboxIsOn && isPath && r.tool == "Edit":
			c.allowWrite = append(c.allowWrite, c.ruleEntry(r, "", allowingWrites))
		}
		// A rule binds Claude Code's own tools too, and the model is only of commands.
		if r.denies {
			c.Beside(r.key(), format.Tightens)
		} else {
			c.Beside(r.key(), format.Loosens)
		}
	}
	for _, r := range c.rulesIn(permissions, "ask") {
		c.Beside(r.key(), format.Tightens)
	}
	if !sandboxIsOn {
		for _, folder := range permissions.all("additionalDirectories") {
			c.Beside(folder.key(), format.Loosens)
		}
	}
	return allowedHosts, deniedHosts
}

// ruleEntry reads a rule's path, which has a syntax of its own: //p is absolute, and /p is from the project.
func (c *compiler) ruleEntry(r rule, before string, how use) entry {
	folder, rest := c.Anchor(r.argument, c.Folder("CWD"))
	if r.hasOneSlash() {
		folder = r.file.base
	}
	e := c.patternEntry(r.key(), folder, before+rest, how)
	e.isRule = true
	return e
}

func (r rule) hasOneSlash() bool {
	return strings.HasPrefix(r.argument, "/") && !strings.HasPrefix(r.argument, "//")
}

// denyEntries gives a bare name a second entry. Claude Code's own tools match that at any depth, as git would.
func (c *compiler) denyEntries(r rule) []entry {
	c.CheckSpelling(r.key(), r.argument)
	entries := []entry{c.ruleEntry(r, "", denying)}
	if name := strings.TrimSuffix(strings.TrimSuffix(r.argument, "/**"), "/"); !strings.Contains(name, "/") && !slices.Contains([]string{"", "~", ".", "..", "**"}, name) {
		deeper := c.ruleEntry(r, "**/", denying)
		deeper.filter = agent.Perhaps("a bare name binds commands at any depth",
			"it is not known whether a bare name binds commands below the top of the project; write **/ before it", deeper.filter)
		deeper.isDoubtful = true
		entries = append(entries, deeper)
	}
	return entries
}

func (c *compiler) checkRule(r rule, all []rule) {
	proper := map[string]string{"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read"}[r.tool]
	hasTwin := func(other rule) bool {
		return other.tool == proper && other.argument == r.argument && other.denies == r.denies
	}
	if proper != "" && r.argument != "" && r.argument != "*" && !slices.ContainsFunc(all, hasTwin) {
		c.reportUseless(r, ignoredRule, "is never consulted: only Read() and Edit() take a path", "write "+quoted(proper+"("+r.argument+")"))
	}
	if r.tool != "Read" && r.tool != "Edit" || !r.hasOneSlash() {
		return
	}
	top, _, _ := strings.Cut(r.argument[1:], "/")
	isSystemFolder := slices.Contains([]string{"Library", "System", "Users", "dev", "etc", "home", "mnt", "opt", "private", "proc", "root", "srv", "sys", "tmp", "usr", "var"}, top)
	if r.file.scope == userScope || isSystemFolder && !c.Resolve(r.file.base+"/"+top).Exists {
		c.reportUseless(r, relativePath, "means "+quoted(r.file.base+r.argument)+": one slash is not the root", "write "+quoted(r.tool+"(/"+r.argument+")")+" for an absolute path")
	}
}

// reportUseless reports a rule that does not do what it says. If it is a deny, that fails an audit.
func (c *compiler) reportUseless(r rule, code, what, hint string) {
	if key := r.key(); r.denies {
		c.Dead(diag.Warning, key, code, key.Text+" "+what, hint)
	} else {
		c.Trap(key, code, key.Text+" "+what, hint)
	}
}
