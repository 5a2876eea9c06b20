package codexformat

import (
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// noteEscapes lets "diff" see a change in how a command may leave the sandbox.
func (c *compiler) noteEscapes() {
	approval := c.config.get("approval_policy")
	switch {
	case approval.is("never"):
		c.Unmodelled(approval.key(), format.Tightens)
	case approval.isTable():
		c.Unmodelled(approval.digestKey(), format.Changes)
	}
	if !approval.is("never") {
		c.Escape(agent.Key{Text: `approval, as approval_policy is not "never"`})
	}
	if reviewer := c.config.get("approvals_reviewer"); reviewer != nil && !reviewer.is("user") && !approval.is("never") {
		c.Unmodelled(reviewer.key(), format.Loosens)
		if instructions := c.config.get("auto_review"); instructions != nil {
			c.Unmodelled(instructions.digestKey(), format.Changes)
		}
		c.Trap(reviewer.key(), escape, reviewer.key().Text+" lets a model approve running a command outside the sandbox",
			`the answers here are for commands inside it; approval_policy = "never" keeps them all there`)
	}
	// A trusted project's own .codex/config.toml overrides this file.
	for _, project := range c.config.get("projects").children() {
		if level := project.get("trust_level"); level.is("trusted") {
			c.Unmodelled(level.key(), format.Loosens)
		}
	}
	if legacy := c.config.get("features", "use_legacy_landlock"); legacy.isTrue() && c.OS() == "linux" {
		c.Warn(legacy.key(), cannotStart, "with "+legacy.key().Text+", Codex fails to start any command", "remove the line")
	}
}
