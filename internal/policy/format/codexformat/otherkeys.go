package codexformat

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// harmlessKeys choose a model or a display. None starts a program, or opens a file or a host to the agent.
var harmlessKeys = []string{
	"model", "review_model", "model_reasoning_effort", "plan_mode_reasoning_effort", "model_reasoning_summary", "model_verbosity",
	"model_supports_reasoning_summaries", "model_context_window", "model_auto_compact_token_limit", "tool_output_token_limit",
	"project_doc_max_bytes", "service_tier", "personality", "hide_agent_reasoning", "show_raw_agent_reasoning", "disable_paste_burst",
	"check_for_update_on_startup", "suppress_unstable_features_warning", "file_opener", "notice", "tui",
}

// sandboxSettings are in the model, or are noted where they are read.
var sandboxSettings = []string{
	"sandbox_mode", "default_permissions", "sandbox_workspace_write", "permissions", "approval_policy", "approvals_reviewer", "auto_review",
}

// noteOtherKeys lets "diff" see a change in every key that is neither modelled nor known to be harmless.
// Many name a program that Codex starts with no sandbox. None is ever run here.
func (c *compiler) noteOtherKeys() {
	for _, s := range c.config.children() {
		switch {
		case slices.Contains(harmlessKeys, s.name), slices.Contains(sandboxSettings, s.name):
		case s.name == "allow_login_shell" && s.isTrue(): // the default
		case s.name == "allow_login_shell", s.name == "web_search" && s.is("disabled"):
			c.Beside(s.key(), format.Tightens)
		case s.name == "features":
			c.noteMembers(s, "network_proxy")
		case s.name == "shell_environment_policy":
			if profile := s.get("experimental_use_profile"); profile.isTrue() {
				c.Beside(profile.key(), format.Loosens)
			}
		case s.name == "projects":
			for _, project := range s.children() {
				c.noteMembers(project, "trust_level")
			}
		case s.name == "hooks", s.name == "mcp_servers", s.name == "plugins":
			for _, program := range s.children() {
				c.noteOutside(program, format.Loosens)
			}
		case s.name == "notify":
			if len(s.children()) > 0 {
				c.noteOutside(s, format.Loosens)
			}
		default:
			c.noteOutside(s, format.Changes)
		}
	}
}

// noteMembers notes all of a table but the one key that is read elsewhere.
func (c *compiler) noteMembers(table *setting, but string) {
	for _, s := range table.children() {
		if s.name != but {
			c.Beside(s.digestKey(), format.Changes)
		}
	}
}

func (c *compiler) noteOutside(s *setting, effect format.Effect) {
	c.Beside(s.digestKey(), effect)
	c.Settings.Outside = append(c.Settings.Outside, s.dotted())
}
