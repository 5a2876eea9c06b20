package codexformat

import (
	"fmt"
	"path"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// The values of sandbox_mode, and the built-in profiles.
const (
	readOnlyMode   = "read-only"
	workspaceMode  = "workspace-write"
	fullAccessMode = "danger-full-access"

	readOnlyProfile   = ":read-only"
	workspaceProfile  = ":workspace"
	fullAccessProfile = ":danger-full-access"
)

// A sandbox is what the settings come to, whether they name a mode or a profile.
type sandbox struct {
	// key is what chose it.
	key        agent.Key
	unconfined bool
	// inDoubt is set if Codex may be read-only, with no network, instead.
	inDoubt bool
	entries []entry
	// roots are the workspace roots besides the working directory.
	roots []root
	// online is the setting that turns the network on or off, and network the profile's table.
	online, network *setting
}

type root struct {
	path string
	key  agent.Key
}

func (c *compiler) choose() sandbox {
	if name := c.Param(profileParam); name != "" {
		return c.profile(name, agent.Key{Pos: c.config.pos, Text: profileParam + "=" + diag.Quote(name)})
	}
	profiles := c.config.get("permissions").children()
	switch {
	case c.selector == nil && len(profiles) > 0:
		c.refuse(profiles[0].key(), "it defines [permissions] profiles but does not set default_permissions",
			fmt.Sprintf("add default_permissions = %s at the top, or choose one with the parameter %s", diag.Quote(profiles[0].name), profileParam))
		return sandbox{}
	case c.selector == nil:
		return c.byTrust()
	case c.selector.name == "default_permissions":
		c.warnIgnored(c.config.get("sandbox_mode"))
		c.warnIgnored(c.config.get("sandbox_workspace_write"))
		return c.profile(c.selector.text, c.selector.key())
	}
	c.warnIgnored(c.config.get("default_permissions"))
	if len(profiles) > 0 {
		c.warnIgnored(profiles[0])
	}
	if c.selector.is(workspaceMode) {
		return c.workspaceWrite(c.selector.key())
	}
	c.warnIgnored(c.config.get("sandbox_workspace_write"))
	return c.profile(":"+c.selector.text, c.selector.key())
}

func (c *compiler) warnIgnored(s *setting) {
	if s != nil {
		c.Warn(s.key(), ignoredKey, fmt.Sprintf("%s does nothing, because of %s", s.key().Text, c.selector.key().Text),
			fmt.Sprintf("[sandbox_workspace_write] needs sandbox_mode = %q, and a profile needs default_permissions; set only one of the two", workspaceMode))
	}
}

// byTrust is the sandbox of a file that chooses none. Codex is read-only until the user has said
// whether the project is trusted, and the answer may be in a file that we were not given.
func (c *compiler) byTrust() sandbox {
	for _, project := range c.config.get("projects").children() {
		if level := project.get("trust_level"); level != nil && len(project.name) <= longestPath && path.IsAbs(project.name) && c.Resolve(project.name).Path == c.Folder("CWD") {
			return c.workspaceWrite(level.key())
		}
	}
	key := agent.Key{Pos: c.config.pos, Text: "neither sandbox_mode nor default_permissions is set"}
	c.Warn(key, noSandboxChosen, key.Text+", so whether the workspace is writable depends on Codex's other files, and is unknown",
		fmt.Sprintf("set sandbox_mode to %q or %q", readOnlyMode, workspaceMode))
	chosen := c.workspaceWrite(key)
	chosen.inDoubt = true
	return chosen
}

func (c *compiler) workspaceWrite(key agent.Key) sandbox {
	options := c.config.get("sandbox_workspace_write")
	chosen := sandbox{key: key, online: options.get("network_access")}
	chosen.entries = slices.DeleteFunc(builtInEntries(workspaceProfile, key), func(e entry) bool {
		return e.base == slashTmp && options.get("exclude_slash_tmp").isTrue() || e.base == tmpdir && options.get("exclude_tmpdir_env_var").isTrue()
	})
	for _, item := range options.get("writable_roots").children() {
		folder, rest := c.Anchor(item.text, "")
		if folder == "" {
			folder = c.folderOf(item.pos.File)
			c.Trap(item.key(), relativePath, fmt.Sprintf("%s starts from the folder of config.toml, so it is %s", item.key().Text, diag.Quote(path.Join(folder, rest))),
				"write an absolute path, or one that starts with ~/")
		}
		chosen.roots = append(chosen.roots, root{path.Join(folder, rest), item.key()})
	}
	return chosen
}

// folderOf returns where Codex would find a file: it is a project's if it is in a .codex other than the user's.
func (c *compiler) folderOf(file string) string {
	if c.policy.Params[homeParam] != "" {
		return c.Folder(homeParam)
	}
	users := path.Join(c.Folder("HOME"), ".codex")
	if folder := path.Dir(file); path.Base(folder) == ".codex" && c.Resolve(folder).Path != c.Resolve(users).Path {
		return path.Join(c.Folder("CWD"), ".codex")
	}
	return users
}

// builtInEntries returns what :read-only or :workspace grants.
func builtInEntries(name string, key agent.Key) []entry {
	entries := []entry{{base: wholeDisk, access: read, key: key}}
	if name == workspaceProfile {
		for _, base := range []string{workspaceRoots, slashTmp, tmpdir} {
			entries = append(entries, entry{base: base, access: write, key: key})
		}
	}
	return entries
}

// profile merges a profile with those that it extends.
func (c *compiler) profile(name string, key agent.Key) sandbox {
	chosen := sandbox{key: key, unconfined: name == fullAccessProfile}
	lineage, builtIn := c.lineage(name, key)
	var merged *setting
	for _, ancestor := range slices.Backward(lineage) {
		merged = merge(merged, ancestor)
	}
	// A profile's key replaces the same key of a built-in one. A table below :workspace_roots is joined to it.
	files := merged.get("filesystem")
	chosen.entries = append(slices.DeleteFunc(builtIn, func(e entry) bool {
		over := files.get(e.base)
		return over != nil && (e.base != workspaceRoots || !over.isTable() || over.get(".") != nil)
	}), c.readEntries(files)...)
	for _, s := range merged.get("workspace_roots").children() {
		if s.isTrue() {
			chosen.roots = append(chosen.roots, root{c.Absolute(s.name, c.Folder("CWD")), s.key()})
		}
	}
	chosen.online, chosen.network = merged.get("network", "enabled"), merged.get("network")
	return chosen
}

// lineage returns a profile and its ancestors, nearest first, and the entries of the built-in one that they end in.
func (c *compiler) lineage(name string, namedBy agent.Key) (lineage []*setting, builtIn []entry) {
	for {
		profile := c.config.get("permissions", name)
		switch {
		case name == readOnlyProfile || name == workspaceProfile:
			return lineage, builtInEntries(name, namedBy)
		case name == fullAccessProfile && lineage == nil:
			return nil, nil
		case name == fullAccessProfile:
			c.refuse(namedBy, "a profile cannot extend "+name, "extend :read-only or :workspace")
		case profile == nil:
			c.refuse(namedBy, namedBy.Text+" names no profile", document.Suggest(name, c.profileNames()))
		case slices.Contains(lineage, profile):
			c.refuse(namedBy, namedBy.Text+" makes a profile extend itself", "remove that line")
		case len(lineage) > mostAncestors:
			c.fault = diag.Errorf(diag.PolicyTooLarge, namedBy.Pos, "a profile extends more than the limit of %d others", mostAncestors)
		}
		if c.fault != nil {
			return nil, nil
		}
		lineage = append(lineage, profile)
		parent := profile.get("extends")
		if parent == nil {
			return lineage, nil
		}
		name, namedBy = parent.text, parent.key()
	}
}

func (c *compiler) profileNames() []string {
	names := []string{readOnlyProfile, workspaceProfile, fullAccessProfile}
	for _, profile := range c.config.get("permissions").children() {
		names = append(names, diag.Printable(profile.name))
	}
	return names
}
