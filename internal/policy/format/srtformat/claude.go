package srtformat

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// Where a file of Claude Code's is kept decides where its paths start, and which of its keys count.
const (
	projectScope = "project"
	userScope    = "user"
	managedScope = "managed"
)

func claudeShape() *shape {
	texts, port := listOf(anyText()), wholeNumber(0, 65535)
	return object(fields{
		"sandbox": object(fields{
			"enabled": boolean(), "failIfUnavailable": boolean(), "autoAllowBashIfSandboxed": boolean(), "allowUnsandboxedCommands": boolean(),
			"excludedCommands": texts,
			"filesystem": object(fields{
				"denyRead": texts, "allowRead": texts, "allowWrite": texts, "denyWrite": texts, "disabled": boolean(), "allowManagedReadPathsOnly": boolean(),
			}),
			"network": object(fields{
				"allowedDomains": texts, "deniedDomains": texts, "strictAllowlist": boolean(), "allowManagedDomainsOnly": boolean(),
				"allowUnixSockets": texts, "allowAllUnixSockets": boolean(), "allowLocalBinding": boolean(), "allowMachLookup": machServicesShape(),
				"httpProxyPort": port, "socksProxyPort": port, "tlsTerminate": mapOf(nil),
			}),
			"credentials":               credentialsShape(object),
			"ignoreViolations":          mapOf(texts),
			"enableWeakerNestedSandbox": boolean(), "enableWeakerNetworkIsolation": boolean(), "allowAppleEvents": boolean(),
			"ripgrep": mapOf(nil), "bwrapPath": anyText(), "socatPath": anyText(),
		}),
		"permissions": object(fields{
			"allow": listOf(nil), "deny": listOf(nil), "ask": listOf(nil), "additionalDirectories": texts, "defaultMode": anyText(),
			"blockReadsOutsideWorkingDirectories": boolean(),
		}),
	})
}

// compileClaude joins the files, weakest first: lists add up, and otherwise the last file wins.
func compileClaude(p *format.Policy) error {
	c := newCompiler(p, "Claude Code", "Claude Code would ignore this whole file")
	c.isClaude = true
	scopes, err := c.scopes(p)
	if err != nil {
		return err
	}
	var files layers
	for i, source := range p.Document.Sources {
		f := &file{name: source.Name, scope: scopes[i], base: c.Folder("CWD")}
		if f.scope == userScope {
			f.base = path.Join(c.Folder("HOME"), ".claude")
		}
		text := bytes.TrimPrefix(source.Text, []byte(byteOrderMark))
		if len(bytes.TrimSpace(text)) == 0 {
			text = []byte("{}")
		}
		root, err := c.read(f, text, claudeShape(), nil)
		if err != nil {
			return err
		}
		files = append(files, root)
	}
	c.noteOtherKeys(files)
	if key, isRisky := unlessSet(files.strongest("sandbox", "autoAllowBashIfSandboxed"), false, files[0]); isRisky {
		c.Beside(key, format.Loosens)
	}
	if enabled := files.strongest("sandbox", "enabled"); enabled.isTrue() {
		c.addClaudeSandbox(files, enabled)
	} else {
		c.leaveUnconfined(files, enabled)
	}
	return c.Finish()
}

// scopes returns that of each file, from the parameter SCOPE or else from where the file is.
func (c *compiler) scopes(p *format.Policy) ([]string, error) {
	var scopes []string
	usersFile := p.Resolve(cmp.Or(p.Environment.Fallbacks["HOME"], c.Folder("HOME"))+"/.claude/settings.json", true).Path
	for _, source := range p.Document.Sources {
		switch {
		case p.Resolve(source.Name, true).Path == usersFile:
			scopes = append(scopes, userScope)
		case path.Base(source.Name) == "managed-settings.json":
			scopes = append(scopes, managedScope)
		default:
			scopes = append(scopes, projectScope)
		}
	}
	// As a parameter, what was found here goes with the policy to a runner or into a specimen.
	if p.Params["SCOPE"] == "" && slices.ContainsFunc(scopes, func(scope string) bool { return scope != projectScope }) {
		p.Params["SCOPE"] = strings.Join(scopes, ",")
	}
	param := c.Param("SCOPE")
	if param == "" {
		return scopes, nil
	}
	given := strings.Split(param, ",")
	if len(given) != len(scopes) || slices.ContainsFunc(given, func(s string) bool { return s != projectScope && s != userScope && s != managedScope }) {
		return nil, diag.Errorf(diag.BadRequest, diag.Position{}, "the parameter SCOPE is %s", quoted(param)).
			WithHint("give project, user or managed for each file, with commas between")
	}
	return given, nil
}

func (c *compiler) leaveUnconfined(files layers, enabled value) {
	key := agent.Key{Pos: files[len(files)-1].position(), Text: "sandbox.enabled is not true, so nothing is confined"}
	if block := files.strongest("sandbox"); enabled.isSet() {
		key.Pos = enabled.position()
	} else if block.isSet() {
		key.Pos = block.position()
	}
	c.Unconfined(key)
	c.Dead(diag.Error, key, agent.NotConfined, key.Text+": a command can read, write and reach all that its user can",
		`add "enabled": true under "sandbox", or give the file that has it too, as in -f ~/.claude/settings.json -f .claude/settings.json`)
	// Another file may switch the sandbox on, so "diff" must still see these change.
	for _, layer := range files.in("sandbox") {
		for name, v := range layer.members {
			if name != "enabled" {
				c.Unmodelled(v.key(), format.Changes)
			}
		}
	}
	c.gatherRules(files.in("permissions"), false)
}

func (c *compiler) addClaudeSandbox(files layers, enabled value) {
	sandbox, permissions := files.in("sandbox"), files.in("permissions")
	c.gatherPaths(sandbox, c.managedOnly(sandbox.in("filesystem", "allowManagedReadPathsOnly"), sandbox.all("filesystem", "allowRead")))
	c.gatherCredentials(sandbox)
	allowed, denied := c.gatherRules(permissions, true)
	c.checkReadTool()
	c.noteEscapes(sandbox, enabled)

	workspace := []entry{c.plainEntry(agent.Key{Pos: enabled.position(), Text: enabled.key().Text + " (the working directory is writable)"}, c.Folder("CWD"), allowingWrites)}
	for _, folder := range permissions.all("additionalDirectories") {
		workspace = append(workspace, c.plainEntry(folder.key(), c.Absolute(folder.Text, c.Folder("CWD")), allowingWrites))
	}
	if block := permissions.strongest("blockReadsOutsideWorkingDirectories"); block.isTrue() {
		c.blockReadsOutside(block)
	}
	c.allowWrite = append(workspace, c.allowWrite...)
	c.addClaudeFiles(sandbox)

	allowed = c.managedOnly(sandbox.in("network", "allowManagedDomainsOnly"), slices.Concat(sandbox.all("network", "allowedDomains"), allowed))
	c.addNetwork(sandbox, allowed, slices.Concat(sandbox.all("network", "deniedDomains"), denied))
	c.addSystem(sandbox)
}

func (c *compiler) addClaudeFiles(sandbox layers) {
	var disabled value
	for _, v := range sandbox.in("filesystem", "disabled") {
		if v.isSet() && !c.isIgnored(v) {
			disabled = v
		}
	}
	if disabled.isTrue() {
		c.openFiles(disabled)
		return
	}
	c.allowBuiltIn("/tmp/claude", "~/.npm/_logs")
	temporary := c.patternEntry(agent.BuiltIn("the user's temporary folder is writable"), "/tmp", "claude-[0-9]*/**", allowingWrites)
	c.allowWrite = slices.Insert(c.allowWrite, 0, temporary)
	c.addFiles(append(c.protectedNames(value{}), c.claudesOwnFiles()...))
}

// claudesOwnFiles are those through which a command could change its own sandbox, or plant a repository.
func (c *compiler) claudesOwnFiles() (protected []entry) {
	key, cwd, home := agent.BuiltIn("Claude Code protects its own settings"), c.Folder("CWD"), c.Folder("HOME")
	protect := func(key agent.Key, folder string, names ...string) {
		for _, name := range names {
			if e := c.plainEntry(key, path.Join(folder, name), denying); slices.ContainsFunc(c.allowWrite, func(allow entry) bool { return c.overlaps(allow, e) }) {
				protected = append(protected, e)
			}
		}
	}
	if protect(key, home, ".claude"); len(protected) > 0 {
		rest := &protected[0]
		rest.filter = agent.Perhaps("Claude Code protects this part of ~/.claude", "Claude Code protects most of ~/.claude, and has not published which parts", rest.filter)
	}
	protect(key, home, ".claude.json")
	for _, folder := range append(above(cwd+"/name"), home) {
		protect(key, folder, ".claude/settings.json", ".claude/settings.local.json", ".claude/skills", ".claude/hooks", ".claude/workflows")
	}
	protect(agent.BuiltIn("the working directory cannot be made a bare repository"), cwd, "HEAD", "objects", "refs")
	return protected
}

// blockReadsOutside leaves it unknown what can be read in the places where people keep files,
// and whether allowWrite counts, which it does not in a repository's settings.
func (c *compiler) blockReadsOutside(block value) {
	for i, e := range c.allowWrite {
		c.allowWrite[i].filter = agent.Perhaps("allowWrite counts under the block", block.path+" may discard this entry", e.filter)
	}
	places := policy.Any{agent.Below(c.Folder("HOME"))}
	for _, place := range []string{"/Users", "/home", "/root", "/Volumes", "/mnt", "/media", "/run/media", "/srv"} {
		places = append(places, c.Tree(place))
	}
	scope := except(places, policy.Any{agent.Below(c.Folder("CWD"))})
	filter := agent.Perhaps(block.path, "which paths "+block.path+" leaves readable is not modelled", scope)
	c.secrets = append(c.secrets, entry{key: block.key(), filter: filter, start: "/", sample: "/", isDoubtful: true})
	c.reportUnmodelled(block, format.Tightens)
}

// managedOnly keeps the items that count, if managed settings have set a lock that discards the others'.
func (c *compiler) managedOnly(lock layers, items []value) []value {
	if !slices.ContainsFunc(lock, func(v value) bool { return v.isTrue() && !c.isIgnored(v) }) {
		return items
	}
	c.Unmodelled(agent.Key{Pos: lock.strongest().position(), Text: lock[0].path + ": true"}, format.Tightens)
	return slices.DeleteFunc(items, func(item value) bool { return item.file.scope != managedScope })
}

// isIgnored reports a key that Claude Code does not take from a file of this scope.
func (c *compiler) isIgnored(v value) bool {
	needsManaged := strings.HasPrefix(v.name(), "allowManaged")
	needsUser := slices.Contains([]string{"disabled", "allowAppleEvents", "strictAllowlist"}, v.name())
	if !c.isClaude || v.file.scope == managedScope || !needsManaged && (!needsUser || v.file.scope == userScope) {
		return false
	}
	if v.isTrue() {
		c.Beside(v.key(), format.Changes)
		c.Trap(v.key(), ignoredKey, "Claude Code ignores "+v.path+" in "+v.file.scope+" settings", "move it, or say what the file is with -D SCOPE=user or managed")
	}
	return true
}

// noteEscapes is for the ways in which a command runs with no sandbox at all.
func (c *compiler) noteEscapes(sandbox layers, enabled value) {
	excluded := sandbox.all("excludedCommands")
	for _, command := range excluded {
		c.Unmodelled(command.key(), format.Loosens)
		c.Escape(command.key())
	}
	if len(excluded) > 0 {
		c.Warn(excluded[0].key(), escape, "Claude Code runs the commands in sandbox.excludedCommands with no sandbox, so no answer here is about them",
			"allow the paths and hosts that they need instead")
	}
	for _, s := range []struct {
		name string
		safe bool
		risk string
	}{
		{"allowUnsandboxedCommands", false, "Claude Code may retry a denied command with no sandbox"},
		{"failIfUnavailable", true, "Claude Code runs commands with no sandbox where it cannot start one"},
	} {
		if key, isRisky := unlessSet(sandbox.strongest(s.name), s.safe, enabled); isRisky {
			c.Unmodelled(key, format.Loosens)
			c.Escape(key)
			c.Trap(key, escape, s.risk, fmt.Sprintf(`set %q: %t under "sandbox"`, s.name, s.safe))
		}
	}
}

// unlessSet is for a switch whose default is the risky value. Its key reads the same whether or not it is written.
func unlessSet(v value, safe bool, near value) (key agent.Key, isRisky bool) {
	key = agent.Key{Pos: near.position(), Text: fmt.Sprintf("%s: %t", v.path, !safe)}
	if v.isSet() {
		key.Pos = v.position()
	}
	return key, !v.isSet() || v.isTrue() != safe
}

// noteOtherKeys has "diff" see a change to hooks, plugins and all else that acts outside the sandbox.
func (c *compiler) noteOtherKeys(files layers) {
	harmless := []string{
		"$schema", "alwaysThinkingEnabled", "attribution", "cleanupPeriodDays", "companyAnnouncements", "editorMode", "effortLevel",
		"includeCoAuthoredBy", "language", "model", "outputStyle", "spinnerTipsEnabled", "theme",
	}
	read := []string{"sandbox", "permissions", "permissions.allow", "permissions.deny", "permissions.ask", "permissions.additionalDirectories",
		"permissions.blockReadsOutsideWorkingDirectories"}
	for _, layer := range slices.Concat(files, files.in("permissions")) {
		for _, v := range layer.members {
			if !slices.Contains(harmless, v.path) && !slices.Contains(read, v.path) {
				c.Beside(v.key(), format.Changes)
				if layer.path == "" {
					c.Settings.Outside = append(c.Settings.Outside, v.path)
				}
			}
		}
	}
}
