package srtformat

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

const (
	unlink policy.Operation = "file-write-unlink"
	create policy.Operation = "file-write-create"
)

// openFiles is for filesystem.disabled.
func (c *compiler) openFiles(disabled value) {
	c.Allow(disabled.key(), nil, agent.Read, agent.Write)
	const message, hint = "filesystem.disabled drops every rule on files, so all can be read and written", "remove it"
	if len(c.denyRead)+len(c.denyWrite)+len(c.secrets) > 0 {
		c.Dead(diag.Error, disabled.key(), agent.NotConfined, message, hint)
	} else {
		c.Warn(disabled.key(), agent.NotConfined, message, hint)
	}
}

// allowBuiltIn adds folders that the tool keeps writable, unless they cannot be read.
func (c *compiler) allowBuiltIn(names ...string) {
	for _, name := range names {
		e := c.plainEntry(agent.BuiltIn(name+" is writable"), c.Absolute(name, "/"), allowingWrites)
		if name[0] != '~' || c.hiderOf(e.start) == nil {
			c.allowWrite = slices.Insert(c.allowWrite, 0, e)
		}
	}
}

// protectedNames returns the files that the tool never lets a program write, anywhere
// under the working directory, because something outside the sandbox would run them.
func (c *compiler) protectedNames(allowGitConfig value) (protected []entry) {
	names := []string{
		".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile", ".gitconfig", ".gitmodules", ".ripgreprc", ".mcp.json",
		".vscode", ".idea", ".claude/commands", ".claude/agents", ".git/hooks",
	}
	if !allowGitConfig.isTrue() {
		names = append(names, ".git/config")
	}
	cwd, key := c.Folder("CWD"), agent.BuiltIn("start-up files, and git's hooks and config, are never writable under the working directory")
	protected = []entry{{key: key, filter: c.Anywhere(key, cwd, names), start: cwd}}
	for _, name := range names {
		protected = append(protected, c.plainEntry(agent.BuiltIn(name+" is never writable"), path.Join(cwd, name), denying))
	}
	return protected
}

// addFiles turns the lists into rules. The protected paths are the tool's own denies.
func (c *compiler) addFiles(protected []entry) {
	c.addReads()
	for _, e := range c.allowWrite {
		c.Allow(e.key, e.filter, agent.Write)
	}
	for _, e := range slices.Concat(protected, c.denyWrite) {
		c.Deny(e.key, e.filter, agent.Write)
	}
	for _, e := range slices.Concat(c.denyRead, c.secrets) {
		c.pinHidden(e)
	}
	c.pinFolders(slices.Concat(protected, c.denyWrite), create)
	c.pinFolders(slices.Concat(protected, c.denyWrite, c.denyRead, c.secrets), unlink)
	c.AllowDevices()
	c.checkFiles()
}

// addReads gives the longest path the last word, and an allow the tie. A denied glob
// holds inside any allow, but for one that the glob itself matches.
func (c *compiler) addReads() {
	c.Allow(agent.BuiltIn("what is not denied can be read"), nil, agent.Read)
	type rule struct {
		entry
		add func(agent.Key, policy.Filter, ...policy.Operation)
	}
	var byDepth []rule
	for _, e := range c.denyRead {
		if e.glob == "" {
			byDepth = append(byDepth, rule{e, c.Deny})
		}
	}
	for _, e := range c.allowRead {
		byDepth = append(byDepth, rule{e, c.Allow})
	}
	slices.SortStableFunc(byDepth, func(a, b rule) int { return cmp.Compare(depth(a.sample), depth(b.sample)) })
	for _, r := range byDepth {
		r.add(r.key, r.filter, agent.Read)
	}
	for _, e := range c.denyRead {
		if e.glob != "" {
			c.Deny(e.key, except(e.filter, filtersOf(c.allowRead, func(allow entry) bool { return c.covers(e, allow.sample) })), agent.Read)
		}
	}
	for _, e := range c.secrets {
		c.Deny(e.key, e.filter, agent.Read)
	}
	c.allowPassage()
}

func depth(name string) int { return strings.Count(strings.TrimSuffix(name, "/"), "/") }

// allowPassage lets a program look at the hidden folders above an allowed path, as realpath must.
func (c *compiler) allowPassage() {
	folders := append(foldersAbove(slices.Concat(c.allowRead, c.allowWrite)), "/")
	if hidden := slices.DeleteFunc(folders, func(folder string) bool { return c.hiderOf(folder) == nil }); len(hidden) > 0 {
		c.Allow(agent.BuiltIn("a folder above an allowed path can be passed through"), agent.Files(hidden...), "file-read-metadata")
	}
	if c.OS() == macOS && c.hiderOf("/") != nil {
		c.Allow(agent.BuiltIn("no program starts unless it can read the root"), agent.Files("/"), agent.Read)
	}
}

// hiderOf returns a deny that keeps a path from being read, or nil.
func (c *compiler) hiderOf(name string) *entry {
	for _, deny := range c.denyRead {
		reopens := func(allow entry) bool { return c.covers(allow, name) && c.covers(deny, allow.sample) }
		if c.covers(deny, name) && !slices.ContainsFunc(c.allowRead, reopens) {
			return &deny
		}
	}
	if i := slices.IndexFunc(c.secrets, func(e entry) bool { return c.covers(e, name) }); i >= 0 {
		return &c.secrets[i]
	}
	return nil
}

// pinHidden keeps what may not be read from being moved to where it may.
func (c *compiler) pinHidden(deny entry) {
	meets := func(allow entry) bool {
		return c.covers(allow, deny.start) || deny.glob != "" && policy.Within(allow.start, deny.start) || allow.glob != "" && policy.Within(deny.start, allow.start)
	}
	if !slices.ContainsFunc(c.allowWrite, meets) {
		return
	}
	var reopened policy.Any
	if !slices.ContainsFunc(c.secrets, func(e entry) bool { return e.key == deny.key }) {
		reopened = filtersOf(c.allowRead, func(allow entry) bool { return c.covers(deny, allow.sample) })
		reopened = append(reopened, filtersOf(c.allowWrite, func(allow entry) bool { return c.covers(deny, allow.sample) && allow.sample != deny.sample })...)
	}
	c.Deny(deny.key, except(deny.filter, reopened), unlink)
}

// pinFolders keeps the folders above denied paths in place. Renaming one would take a path from under its rule.
func (c *compiler) pinFolders(denies []entry, operation policy.Operation) {
	folders := slices.DeleteFunc(foldersAbove(denies), func(folder string) bool { return !c.anyCovers(c.allowWrite, folder) })
	if len(folders) > 0 {
		c.Deny(agent.BuiltIn("a folder that holds a denied path cannot be moved or replaced"), agent.Files(folders...), operation)
	}
}
