package codexformat

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// telltales are the top-level keys that set Codex's file apart from other TOML.
var telltales = []string{
	"sandbox_mode", "default_permissions", "sandbox_workspace_write", "shell_environment_policy", "approval_policy",
	"approvals_reviewer", "model_reasoning_effort", "model_provider", "model_providers", "mcp_servers",
}

// sandboxKeys leaves out keys such as "model", which other tools' TOML has too.
const sandboxKeys = `\b(sandbox_mode|sandbox_workspace_write|default_permissions|approval_policy)\b|\[permissions\.[^\]]+\.(filesystem|network)\b`

// recognises goes by lines, so that a file with a syntax error is still known, and gets TOML's message.
func recognises(file sbpl.Source) bool {
	if path.Base(path.Dir(file.Name)) == ".codex" && strings.HasSuffix(file.Name, "config.toml") {
		return true
	}
	isFirst, table := true, ""
	for line := range bytes.Lines(bytes.TrimPrefix(file.Text, []byte("\uFEFF"))) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		isHeader := line[0] == '['
		name, rest := firstName(bytes.TrimLeft(line, "[ \t"))
		if name == "" || len(rest) == 0 || !bytes.ContainsAny(rest[:1], "=.]") {
			if isFirst {
				return false
			}
			continue
		}
		if isFirst = false; isHeader {
			table = name
		}
		isTopLevel := isHeader || table == ""
		switch {
		case isTopLevel && slices.Contains(telltales, name),
			isTopLevel && name == "permissions" && rest[0] == '.',
			table == "" && name == "model" && rest[0] == '=',
			table == "projects" && name == "trust_level":
			return true
		}
	}
	return false
}

// firstName splits a line after the first name of its key.
func firstName(line []byte) (name string, rest []byte) {
	line = bytes.TrimLeft(line, `"'`)
	rest = bytes.TrimLeft(line, bareKeyCharacters)
	return string(line[:len(line)-len(rest)]), bytes.TrimLeft(rest, "\"' \t")
}
