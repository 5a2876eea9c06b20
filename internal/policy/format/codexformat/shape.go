package codexformat

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// A shape is what Codex accepts as a value. The zero shape accepts anything.
type shape struct {
	kind document.Kind
	// words, if set, are the only strings.
	words []string
	// fields are the keys of a table that Codex knows, and each is the shape of any other child.
	fields fields
	each   *shape
	// strict is set if a key that Codex does not know is fatal. Otherwise it is ignored.
	strict bool
	// orTable, if set, is the shape of the value when it is a table.
	orTable *shape
}

type fields map[string]shape

func oneOf(words ...string) shape { return shape{kind: document.String, words: words} }
func table(known fields) shape    { return shape{kind: document.Mapping, fields: known} }
func tableOf(each shape) shape    { return shape{kind: document.Mapping, each: &each} }

func (s shape) or(table shape) shape {
	s.orTable = &table
	return s
}

func (s shape) with(known fields) shape {
	s.fields = known
	return s
}

// configShape has the keys that bear on confinement, and the commonest of the others.
func configShape() shape {
	anything, text, boolean := shape{}, oneOf(), shape{kind: document.Boolean}
	texts, anyTable := shape{kind: document.List, each: &text}, tableOf(anything)
	access := oneOf("read", "write", "deny", "none")
	network := fields{
		"enabled": boolean, "mode": oneOf("limited", "full"), "allow_local_binding": boolean,
		"domains": tableOf(oneOf("allow", "deny")), "unix_sockets": tableOf(oneOf("allow", "deny")),
		"proxy_url": text, "socks_url": text, "enable_socks5": boolean, "enable_socks5_udp": boolean, "transparent_tcp": boolean,
		"allow_upstream_proxy": boolean, "dangerously_allow_all_unix_sockets": boolean, "dangerously_allow_non_loopback_proxy": boolean,
	}
	proxy := shape{kind: document.Mapping, fields: maps.Clone(network), strict: true}
	proxy.fields["credential_broker"], proxy.fields["credentials"], network["mitm"] = boolean, anyTable, anyTable
	return anyTable.with(fields{
		"sandbox_mode":        oneOf(readOnlyMode, workspaceMode, fullAccessMode),
		"default_permissions": text,
		"sandbox_workspace_write": table(fields{
			"writable_roots": texts, "network_access": boolean, "exclude_slash_tmp": boolean, "exclude_tmpdir_env_var": boolean,
		}),
		"permissions": tableOf(table(fields{
			"description": text, "extends": text, "workspace_roots": tableOf(boolean), "network": table(network),
			"filesystem":  tableOf(access.or(tableOf(access))).with(fields{scanDepthKey: {kind: document.Number}}),
			"credentials": {kind: document.Mapping, strict: true},
		})),
		"shell_environment_policy": table(fields{
			"inherit": oneOf("all", "core", "none"), "ignore_default_excludes": boolean, "exclude": texts, "include_only": texts,
			"filters": tableOf(oneOf("include", "exclude")), "set": tableOf(text), "experimental_use_profile": boolean,
		}),
		"features":        tableOf(boolean.or(anyTable)).with(fields{"network_proxy": boolean.or(proxy)}),
		"projects":        tableOf(anyTable.with(fields{"trust_level": oneOf("trusted", "untrusted")})),
		"approval_policy": oneOf("on-request", "on-failure", "never", "untrusted").or(table(fields{"granular": tableOf(boolean)})),
		"profiles":        tableOf(anyTable), "mcp_servers": tableOf(anyTable), "hooks": anyTable, "notify": texts,
		"model": text, "model_provider": text, "approvals_reviewer": text, "allow_login_shell": boolean,
	})
}

// checkConfig finds what Codex refuses or ignores, whichever profile is chosen.
func (c *compiler) checkConfig() {
	known := configShape()
	c.checkShape(c.config, known)
	c.findMisplaced(known)
	if s := c.config.get("profile"); s != nil {
		c.refuse(s.key(), s.key().Text+" is no longer supported", "move that profile's keys to NAME.config.toml, and choose it with codex --profile NAME")
	}
	if s := c.config.get("approval_policy"); s.is("untrusted") {
		c.refuse(s.key(), s.key().Text+" is no longer supported", "remove the line")
	}
	for _, s := range c.config.get("permissions").children() {
		if strings.HasPrefix(s.name, ":") {
			c.refuse(s.key(), "the profile "+diag.Quote(s.name)+" starts with a colon, as only built-in ones may", "rename it, and use extends to build on a built-in one")
		}
	}
}

func (c *compiler) checkShape(s *setting, want shape) {
	if s.isTable() && want.orTable != nil {
		want = *want.orTable
	}
	switch {
	case want.kind == document.Null:
		return
	case s.kind != want.kind:
		name := strings.NewReplacer("mapping", "table").Replace
		c.refuse(s.key(), s.dotted()+name(fmt.Sprintf(" must be %s, but is %s", want.kind, s.kind)), "")
		return
	case want.words != nil && !slices.Contains(want.words, s.text):
		c.refuse(s.key(), s.key().Text+" is not a value that it knows", document.Suggest(s.text, want.words))
	}
	for _, child := range s.children() {
		field, isField := want.fields[child.name]
		switch {
		case isField:
			c.checkShape(child, field)
		case want.each != nil:
			c.checkShape(child, *want.each)
		case want.strict:
			c.refuse(child.key(), child.dotted()+" is not a key that it knows", "remove it")
		default:
			hint := document.Suggest(child.name, slices.Sorted(maps.Keys(want.fields)))
			if strings.HasSuffix(child.name, "_domains") {
				hint = `a profile lists hosts as network.domains = {"example.org" = "allow"}`
			}
			c.warnUnknown(child, hint)
			c.Beside(child.digestKey(), format.Changes) // A newer Codex may act on it.
		}
	}
}

func (c *compiler) warnUnknown(s *setting, hint string) {
	c.Warn(s.key(), agent.UnknownKey, "Codex ignores "+s.dotted()+", which is not a key that it knows", hint)
}

// findMisplaced reports the keys that were meant to confine, among those that checkShape lets pass.
func (c *compiler) findMisplaced(known shape) {
	confining := []string{"sandbox_mode", "default_permissions", "sandbox_workspace_write", "permissions", "shell_environment_policy", "approval_policy"}
	for _, s := range c.config.children() {
		if _, isKnown := known.fields[s.name]; isKnown {
			continue
		}
		if _, belongsBelow := known.fields["sandbox_workspace_write"].fields[s.name]; belongsBelow {
			c.warnUnknown(s, "move it below [sandbox_workspace_write]")
		} else if near := spelling.Nearest(s.name, confining); near != "" {
			c.warnUnknown(s, fmt.Sprintf("did you mean %q?", near))
		} else if s.name == "sandbox" || s.name == "network" || s.name == "filesystem" || strings.HasPrefix(s.name, "sandbox_") {
			c.warnUnknown(s, "the sandbox is set by sandbox_mode and [sandbox_workspace_write], or by default_permissions and [permissions.NAME]")
		}
	}
	for _, s := range c.config.children() {
		c.findBuriedSelectors(s, deepestTable)
	}
}

// findBuriedSelectors reports a top-level key that was written after a table's header, and so is in that table.
func (c *compiler) findBuriedSelectors(table *setting, depth int) {
	for _, s := range table.children() {
		if depth > 1 {
			c.findBuriedSelectors(s, depth-1)
		}
		isThisOne := func(d diag.Diagnostic) bool { return d.Pos == s.pos }
		switch {
		case s.name != "sandbox_mode" && s.name != "default_permissions" || slices.ContainsFunc(c.policy.Diagnostics, isThisOne):
		case table.parent.name == "profiles":
			c.Trap(s.key(), ignoredKey, "Codex no longer reads "+s.dotted(), "move the profile's keys to NAME.config.toml, and choose it with codex --profile NAME")
		default:
			c.warnUnknown(s, "move it above the first [table] of the file")
		}
	}
}
