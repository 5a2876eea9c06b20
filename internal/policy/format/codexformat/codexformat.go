// Package codexformat is the format of Codex's config.toml, as release 0.177 reads it. The model
// is of the sandbox around the commands that the agent runs. Several files are layers, weakest first.
package codexformat

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// Format is the format.
var Format = format.Format{Name: "codex", Recognises: recognises, Telltale: sandboxKeys, Compile: compile}

// The parameters, besides CWD, HOME and TMPDIR.
const (
	// profileParam chooses a permission profile, as "codex sandbox -P" does.
	profileParam = "PERMISSION_PROFILE"
	// homeParam is the folder from which a relative writable root starts.
	homeParam = "CODEX_HOME"
)

// The codes of the findings that only this format has.
const (
	ignoredKey      = "ignored_key"
	noSandboxChosen = "no_sandbox_chosen"
	relativePath    = "relative_path"
	cannotStart     = "tool_cannot_start"
	globAtLaunch    = "only_at_launch"
	escape          = "escape"
	symlinkedPath   = "symlinked_path"
	shadowedRule    = "shadowed_rule"
	neverMatches    = "never_matches"
)

type compiler struct {
	*agent.Builder
	policy *format.Policy
	// config has every layer.
	config *setting
	// selector is the sandbox_mode or the default_permissions that counts, if there is one.
	selector *setting
	// paths and pathBytes count towards the limits.
	paths, pathBytes int
	fault            *diag.Diagnostic
}

func compile(p *format.Policy) error {
	if len(p.Document.Sources) == 0 {
		return diag.Errorf(diag.BadPolicy, diag.Position{}, "the policy has no text").WithHint("name Codex's config.toml as its file")
	}
	// A misspelt parameter would leave another profile in force.
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		if name != profileParam && spelling.Nearest(name, []string{profileParam, "PROFILE"}) != "" {
			p.ParamMistyped = name
			return diag.Errorf(diag.BadPolicy, diag.Position{File: p.Document.Sources[0].Name}, "Codex's settings have no parameter %s", diag.Quote(name)).
				WithHint("did you mean " + profileParam + "?")
		}
	}
	c := &compiler{Builder: agent.New(p), policy: p}
	for _, file := range p.Document.Sources {
		root, fault := document.ParseTOML(file.Text)
		if fault != nil {
			if fault.Pos.File = file.Name; fault.Code == diag.BadRequest {
				fault.Code = diag.BadPolicy
			}
			return fault
		}
		layer := newSetting(nil, "", diag.Position{File: file.Name}, root)
		c.config = merge(c.config, layer)
		c.selector = cmp.Or(layer.get("default_permissions"), layer.get("sandbox_mode"), c.selector)
	}
	if c.checkConfig(); c.fault != nil {
		return c.fault
	}
	c.addEnvironment()
	c.noteOtherKeys()
	if chosen := c.choose(); chosen.unconfined {
		c.Unconfined(chosen.key)
		c.Warn(chosen.key, agent.NotConfined, chosen.key.Text+" turns the sandbox off: nothing is confined",
			`choose sandbox_mode = "workspace-write", or default_permissions = ":workspace"`)
	} else {
		c.addFiles(chosen)
		c.addNetwork(chosen)
		c.noteEscapes()
	}
	if c.fault != nil {
		return c.fault
	}
	return c.Finish()
}

// refuse records why Codex would not load the file, unless there is an earlier reason.
func (c *compiler) refuse(key agent.Key, reason, hint string) {
	c.fault = cmp.Or(c.fault, diag.Errorf(diag.BadPolicy, key.Pos, "Codex would refuse this file: %s", reason).WithHint(hint))
}
