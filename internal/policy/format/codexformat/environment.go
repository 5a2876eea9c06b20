package codexformat

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// coreVariables are those that inherit = "core" keeps.
var coreVariables = []string{"PATH", "SHELL", "TMPDIR", "TEMP", "TMP", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "USER"}

// addEnvironment applies shell_environment_policy, which holds with or without a sandbox.
func (c *compiler) addEnvironment() {
	table := c.config.get("shell_environment_policy")
	if filters := table.get("filters"); filters != nil && (table.get("exclude") != nil || table.get("include_only") != nil) {
		c.refuse(filters.key(), filters.dotted()+" cannot be mixed with exclude or include_only", "keep one or the other")
	}
	var excluded, included []string
	exclude := func(s *setting, patterns ...string) {
		excluded = append(excluded, patterns...)
		c.Beside(s.key(), format.Tightens)
	}
	include := func(s *setting, pattern string) {
		if included = append(included, pattern); len(included) == 1 {
			c.Beside(agent.Key{Pos: s.pos, Text: "the list of variables to include"}, format.Tightens)
		}
		c.Beside(s.key(), format.Loosens)
	}
	inherit := table.get("inherit")
	if inherit.is("none") {
		exclude(inherit, "*")
	} else if inherit.is("core") {
		exclude(inherit)
	}
	if s := table.get("ignore_default_excludes"); s.is("false") {
		exclude(s, "*KEY*", "*SECRET*", "*TOKEN*")
	}
	for _, s := range table.get("exclude").children() {
		exclude(s, s.text)
	}
	for _, s := range table.get("include_only").children() {
		include(s, s.text)
	}
	for _, s := range table.get("filters").children() {
		if s.is("include") {
			include(s, s.name)
		} else {
			exclude(s, s.name)
		}
	}
	replaced := table.get("set")
	for _, s := range replaced.children() {
		c.Beside(s.digestKey(), format.Changes)
	}
	if len(replaced.children()) > 0 {
		c.Trap(replaced.key(), agent.UnmodelledKey, "Sandwitness does not set the variables of "+replaced.dotted(), "set them in the command, as with env NAME=VALUE")
	}
	c.Settings.HidesVariable = func(name string) bool {
		// A value that Codex would replace may be a secret, unless it is one that every program needs.
		isCore := matchesAny(coreVariables, name)
		return !isCore && (inherit.is("core") || replaced.get(name) != nil) || matchesAny(excluded, name) || included != nil && !matchesAny(included, name)
	}
}

// checkTmpdir reports an entry for :tmpdir that Codex applies to another folder or to none. On
// Linux it reads TMPDIR from the command's environment, after shell_environment_policy has changed that.
func (c *compiler) checkTmpdir(e entry) {
	table := c.config.get("shell_environment_policy")
	replaced := table.get("set", "TMPDIR")
	switch {
	case c.OS() != "linux":
	case replaced != nil:
		c.Warn(replaced.key(), agent.UnmodelledKey, "on Linux, Codex takes "+tmpdir+" from "+replaced.key().Text, "give that folder as the parameter TMPDIR")
	case c.Settings.HidesVariable("TMPDIR"):
		report := c.Trap
		if e.access == deny {
			report = c.Warn
		}
		report(e.key, ignoredKey, "on Linux, Codex does not apply "+e.key.Text+" to $TMPDIR, which "+table.dotted()+" removes", "let TMPDIR through, or name the folder")
	}
}

// matchesAny ignores case. Only * and ? are special in a pattern.
func matchesAny(patterns []string, name string) bool {
	quote := strings.NewReplacer(`\`, `\\`, "[", `\[`, "/", "\x00")
	name = strings.ReplaceAll(strings.ToUpper(name), "/", "\x00") // path.Match's * stops at a slash
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(quote.Replace(strings.ToUpper(pattern)), name) // a quoted pattern is well formed
		return matches
	})
}
