package srtformat

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// The codes of findings. They are stable, as CI settings name them.
const (
	repeatedKey      = "repeated_key"
	symlinkedPath    = "symlinked_path"
	skippedGlob      = "skipped_glob"
	onlyAtLaunch     = "only_at_launch"
	globUnderCWD     = "glob_under_cwd"
	writableHome     = "writable_home"
	shadowedRule     = "shadowed_rule"
	overriddenDeny   = "overridden_deny"
	writeReopensRead = "write_reopens_read"
	hiddenCWD        = "hidden_cwd"
	ignoredKey       = "ignored_key"
	ignoredRule      = "ignored_rule"
	escape           = "escape"
	localhostListed  = "localhost_listed"
	readTool         = "read_tool"
	relativePath     = "relative_path"
	trailingSlash    = "trailing_slash"
)

func quoted(name string) string { return diag.Quote(name) }

// checkSpelling looks at one path as it is written.
func (c *compiler) checkSpelling(item value, how use) {
	key := item.key()
	if how == denying {
		c.CheckSpelling(key, item.Text)
	}
	if c.isClaude && how == denying && len(item.Text) > 1 && strings.HasSuffix(item.Text, "/") {
		c.Trap(key, trailingSlash, key.Text+" denies nothing before Claude Code 2.1.224", "take off the final slash")
	}
	if item.file.scope == userScope && !strings.HasPrefix(item.Text, "/") && !strings.HasPrefix(item.Text, "~") {
		c.Trap(key, relativePath, key.Text+" starts from ~/.claude in the user's settings, and not from the project",
			"move it to the project's .claude/settings.json")
	}
}

// checkFiles reports where the path lists do not do what they seem to.
func (c *compiler) checkFiles() {
	if c.OS() != macOS {
		c.checkLinux()
	}
	c.checkOverlaps()
	c.trapAll(c.denyRead, globUnderCWD, "holds only under the working directory", "start it with ~/ or another folder to reach further",
		func(e entry) bool { return strings.HasPrefix(e.glob, "**/") && e.start == c.Folder("CWD") && !e.isRule })
	startup := path.Join(c.Folder("HOME"), ".bashrc")
	if c.Folder("HOME") != c.Folder("CWD") && !c.anyCovers(c.denyWrite, startup) {
		c.trapAll(c.allowWrite, writableHome, "lets a program write ~/.bashrc, which runs outside the sandbox: the built-in denies hold only under the working directory",
			"allow the folders that are needed, and not the home", func(e entry) bool { return c.covers(e, startup) })
	}
	if deny := c.hiderOf(c.Folder("CWD")); deny != nil {
		c.Trap(deny.key, hiddenCWD, deny.key.Text+" hides the working directory, so a command may fail or start in another", `add "." to allowRead`)
	}
}

// checkLinux knows that on Linux the tool mounts over each path, once, as it starts.
func (c *compiler) checkLinux() {
	const hint = "name each file or folder, as only a final /** is understood"
	for _, e := range c.denyWrite {
		if e.glob != "" && !e.isDoubtful {
			c.Skipped(e.key)
			c.Dead(diag.Warning, e.key, skippedGlob, fmt.Sprintf("%s protects nothing under %s on Linux, which skips a glob in a write list", e.key.Text, c.tool), hint)
		}
	}
	for _, e := range c.allowWrite {
		if e.glob != "" && e.key.Pos.Line != 0 {
			c.Skipped(e.key)
		}
	}
	c.trapAll(c.allowWrite, skippedGlob, "allows nothing under "+c.tool+" on Linux, which skips a glob in a write list", hint,
		func(e entry) bool { return e.glob != "" })
	hidden := slices.Concat(c.denyRead, c.secrets)
	for _, e := range hidden {
		if e.glob != "" && e.start == "/" && !e.isDoubtful {
			c.Skipped(e.key)
			c.Dead(diag.Warning, e.key, skippedGlob, fmt.Sprintf("%s protects nothing under %s on Linux, which skips a glob that starts at the root", e.key.Text, c.tool),
				"start it from a folder, such as ~/")
		}
	}
	c.trapAll(hidden, onlyAtLaunch, "hides only what exists when the command starts, under "+c.tool+" on Linux",
		"deny a folder that exists, and keep such files in it; or accept this with --ignore "+onlyAtLaunch,
		func(e entry) bool { return e.glob != "" && e.start != "/" })
	c.trapAll(c.allowWrite, writeReopensRead, "can be read too under "+c.tool+" on Linux, though it is inside a path that may not be",
		"add it to allowRead if that is meant, or else move it", func(e entry) bool { return e.glob == "" && c.hiderOf(e.start) != nil })
}

func (c *compiler) checkOverlaps() {
	c.trapAll(c.allowWrite, shadowedRule, "allows nothing, as it is inside a denied path and a write deny always wins", "narrow the deny",
		func(e entry) bool { return e.glob == "" && c.anyCovers(c.denyWrite, e.start) })
	for _, deny := range c.denyRead {
		if i := slices.IndexFunc(c.allowRead, func(allow entry) bool { return allow.sample == deny.sample && allow.glob == deny.glob }); i >= 0 {
			c.Dead(diag.Warning, deny.key, overriddenDeny, fmt.Sprintf("%s protects nothing, as %s names the same path and wins", deny.key.Text, c.allowRead[i].key.Text),
				"remove one of the two")
		}
	}
}

// trapAll reports the written entries that fall into a trap, as one finding.
func (c *compiler) trapAll(entries []entry, code, what, hint string, falls func(entry) bool) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.key.Pos.Line == 0 || e.isDoubtful || !falls(e) })
	if len(entries) == 0 {
		return
	}
	message := entries[0].key.Text + " " + what
	if len(entries) > 1 {
		message += fmt.Sprintf("; so it is with %d more", len(entries)-1)
	}
	c.Trap(entries[0].key, code, message, hint)
}

// checkReadTool knows that Claude Code's own Read tool runs outside the sandbox.
func (c *compiler) checkReadTool() {
	rules := slices.DeleteFunc(slices.Clone(c.denyRead), func(e entry) bool { return !e.isRule })
	c.trapAll(c.denyRead, readTool, "binds commands, and the Read tool can still read it", "add a Read() rule for it to permissions.deny",
		func(e entry) bool { return !e.isRule && !c.anyCovers(rules, e.sample) })
}

func (c *compiler) overlaps(a, b entry) bool {
	return c.covers(a, b.sample) || c.covers(b, a.sample) || a.glob != "" && b.glob != "" && (policy.Within(a.start, b.start) || policy.Within(b.start, a.start))
}
