// Package srtformat has the format of sandbox-runtime's settings, and Claude Code's dialect of it.
//
// The model is what the settings mean to say, on every system. Where the tool does less, as it
// does with a glob in a write list on Linux, the model keeps the meaning and lint reports the gap.
package srtformat

import (
	"bytes"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

const (
	srtName    = "srt"
	claudeName = "claude"
	macOS      = "macos"
)

// The two formats.
var (
	SRT    = format.Format{Name: srtName, Recognises: isSRT, Telltale: telltale, Compile: compileSRT}
	Claude = format.Format{Name: claudeName, Recognises: isClaude, Telltale: telltale, Compile: compileClaude}
)

func isSRT(source sbpl.Source) bool    { return dialectOf(source) == srtName }
func isClaude(source sbpl.Source) bool { return dialectOf(source) == claudeName }

// A compiler gathers the path lists of one policy, and then makes their rules.
type compiler struct {
	*agent.Builder
	isClaude bool
	// tool is the tool's name, and refusal says what it does with a file that it cannot load.
	tool, refusal string
	// matcher has no rules. It tests filters as the system does.
	matcher *policy.Policy

	denyRead, allowRead, allowWrite, denyWrite []entry
	// secrets are denied whatever allowRead says.
	secrets []entry
}

func newCompiler(p *format.Policy, tool, refusal string) *compiler {
	return &compiler{Builder: agent.New(p), tool: tool, refusal: refusal, matcher: sbpl.Model(nil, p.Environment.OS)}
}

func compileSRT(p *format.Policy) error {
	c := newCompiler(p, "srt", "srt would refuse this file")
	source := p.Document.Sources[len(p.Document.Sources)-1]
	at := diag.Position{File: source.Name, Line: 1}
	if len(p.Document.Sources) > 1 {
		return diag.Errorf(diag.BadPolicy, at, "srt reads one settings file, and this is another").WithHint("join their lists in one file")
	}
	if bytes.HasPrefix(source.Text, []byte(byteOrderMark)) {
		return diag.Errorf(diag.BadPolicy, at, "%s: it starts with a byte order mark", c.refusal).WithHint("save it as UTF-8 without one")
	}
	f := &file{name: source.Name, base: c.Folder("CWD")}
	root, err := c.read(f, source.Text, srtShape(), func(r *review, root value) { r.checkSRT(root, c.OS()) })
	if err != nil {
		return err
	}
	settings := layers{root}
	if top := root.get("default"); top.text() == "allow" {
		c.Allow(top.key(), agent.Perhaps(top.key().Text, "what srt leaves open by default is not modelled", nil), "default")
		c.Deny(root.get("network", "default").key(), nil, "network*")
		c.reportUnmodelled(top, format.Loosens)
	}
	c.gatherPaths(settings, settings.all("filesystem", "allowRead"))
	c.gatherCredentials(settings)
	c.addSRTFiles(root)
	c.addNetwork(settings, settings.all("network", "allowedDomains"), settings.all("network", "deniedDomains"))
	c.addSystem(settings)
	return c.Finish()
}

func (c *compiler) addSRTFiles(root value) {
	filesystem := root.get("filesystem")
	if disabled := filesystem.get("disabled"); disabled.isTrue() {
		c.openFiles(disabled)
		return
	}
	if open := (layers{root, filesystem}).strongest("default"); open.text() == "allow" {
		c.allowWrite = append(c.allowWrite, entry{key: open.key(), filter: agent.Everything, start: "/", sample: "/"})
		c.addFiles(nil)
		return
	}
	c.allowBuiltIn("/tmp/claude", "~/.npm/_logs", "~/.claude/debug")
	c.addFiles(c.protectedNames(filesystem.get("allowGitConfig")))
}
