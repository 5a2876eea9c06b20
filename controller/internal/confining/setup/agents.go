package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A codingAgent keeps its login, its sessions and settings that run commands in one folder. A
// confined one gets a folder of its own, so that nothing it writes is read by an unconfined one.
type codingAgent struct {
	// variable names its folder, which is otherwise inHome.
	variable, inHome string
	// login is the one file that it shares with unconfined runs, as a refreshed token voids the old one.
	login string
	// locks are taken while the login is refreshed. Each is a suffix to the folder's path.
	locks []string
	// copied are patterns for the settings that it rewrites as it runs. linked are those that it only reads.
	copied, linked []string
	// keys are the variables that it may log in with.
	keys []string
	// withoutSandbox is the option that turns off the agent's own sandbox, which cannot start inside ours.
	withoutSandbox string
	// prepare, if set, does what else this agent needs.
	prepare func(Run, *os.Root, *Supplied) error
}

// codingAgents are known by the names of their commands.
var codingAgents = map[string]codingAgent{
	"claude": {
		variable: "CLAUDE_CONFIG_DIR", inHome: ".claude",
		login: ".credentials.json", locks: []string{"/.oauth_refresh.lock", "/.storage-write.lock", ".lock"},
		copied:  []string{"settings.json"},
		linked:  []string{"CLAUDE.md", "keybindings.json", "rules", "agents", "commands", "skills", "hooks", "plugins", "output-styles"},
		keys:    []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
		prepare: prepareClaude,

		withoutSandbox: `--settings '{"sandbox":{"enabled":false}}'`,
	},
	"codex": {
		variable: "CODEX_HOME", inHome: ".codex",
		login:  "auth.json",
		copied: []string{"config.toml", "*.config.toml", "hooks.json", "rules/*.rules"},
		linked: []string{"AGENTS.md", "AGENTS.override.md", "prompts", "agents", "skills/[^.]*"},
		keys:   []string{"OPENAI_API_KEY", "CODEX_API_KEY"},

		withoutSandbox: "--sandbox danger-full-access",
	},
}

// agentState supplies the parameters that start with AGENT_, if the program is a coding agent.
func agentState(run Run, s *Supplied) error {
	name := strings.TrimSuffix(filepath.Base(run.Program), "-sandboxed") // As "app patch" renames it.
	agent, known := codingAgents[name]
	if !known {
		return nil
	}
	s.notef("%s's own sandbox cannot start inside this one: if it is on, give %[1]s the option %s", name, agent.withoutSandbox)
	usual, homeTrusted := run.Trusted(run.folder(agent.variable, agent.inHome))
	if _, trusted := run.Trusted(run.Program); !trusted || !homeTrusted {
		s.notef("%s gets no login, as a confined program could have written %q or %q", name, run.Program, usual.Path)
		return nil
	}
	store := filepath.Join(run.folder("XDG_STATE_HOME", ".local/state"), "sandwitness", name)
	own, err := run.makeFolder(projectIn(store, run.Dir), s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(usual.Path, 0o700); err != nil {
		s.notef("%s cannot save a login: %v", name, err)
	}
	s.setenv(agent.variable, own)
	s.PassEnv = append(s.PassEnv, agent.keys...)
	errs := []error{s.add("AGENT_STATE", own), s.add("AGENT_LOGIN_FOLDER", usual.Path)}
	for _, suffix := range append([]string{"/" + agent.login}, agent.locks...) {
		if found, ok := run.Trusted(usual.Path + suffix); ok {
			errs = append(errs, s.add("AGENT_LOGIN", found.Path))
		}
	}
	return errors.Join(append(errs, fill(own, func(root *os.Root) error { return agent.furnish(run, usual.Path, root, s) }))...)
}

// furnish gives the agent's own folder the login and the settings of its usual one.
func (a codingAgent) furnish(run Run, usual string, root *os.Root, s *Supplied) error {
	errs := []error{linkIn(root, a.login, filepath.Join(usual, a.login))}
	each := func(patterns []string, do func(name string, source policy.Resolution) error) {
		for _, pattern := range patterns {
			names, _ := fs.Glob(os.DirFS(usual), pattern) // The patterns are sound.
			for _, name := range names {
				if source, ok := run.Trusted(filepath.Join(usual, name)); ok && !run.tooBroad(source.Path) {
					errs = append(errs, root.MkdirAll(filepath.Dir(name), 0o700), do(name, source))
				} else {
					s.notef("the agent goes without %q, as a confined program could have written it", filepath.Join(usual, name))
				}
			}
		}
	}
	each(a.linked, func(name string, source policy.Resolution) error {
		return errors.Join(s.add("AGENT_SETTINGS", source.Path), linkIn(root, name, filepath.Join(usual, name)))
	})
	each(a.copied, func(name string, source policy.Resolution) error {
		if source.Vnode != policy.RegularFile {
			return nil
		}
		text, err := host.ReadPolicy(source.Path)
		if err != nil {
			return err
		}
		return whenChanged(root, name, string(text), func() error { return replaceIn(root, name, string(text)) })
	})
	if a.prepare != nil {
		errs = append(errs, a.prepare(run, root, s))
	}
	return errors.Join(errs...)
}

// prepareClaude keeps Claude Code's login in its usual place, as a refresh would replace a link to it.
// It also copies .claude.json, which says who is logged in, less what that knows of other projects.
func prepareClaude(run Run, root *os.Root, s *Supplied) error {
	s.setenv("CLAUDE_SECURESTORAGE_CONFIG_DIR", run.Getenv("CLAUDE_CONFIG_DIR")) // Empty means ~/.claude.
	s.setenv("CLAUDE_CODE_TMPDIR", run.TempDir)
	file, ok := run.trustedAs(filepath.Join(run.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json"), policy.RegularFile)
	if !ok {
		return nil
	}
	var state, projects map[string]json.RawMessage
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err != nil {
		s.notef("claude goes without %q: %v", file, err)
		return nil
	}
	if json.Unmarshal(state["projects"], &projects) == nil {
		maps.DeleteFunc(projects, func(dir string, _ json.RawMessage) bool { return !policy.Within(run.Dir, dir) })
		if state["projects"], err = json.Marshal(projects); err != nil {
			return err
		}
	}
	if text, err = json.Marshal(state); err != nil {
		return err
	}
	// Counters in the file change with every run, and are no reason to forget what a confined run stored.
	var project map[string]json.RawMessage
	_ = json.Unmarshal(projects[run.Dir], &project) // It may be new to Claude Code.
	version := fmt.Sprintf("%s %s %s %s", state["oauthAccount"], state["primaryApiKey"], state["mcpServers"], project["mcpServers"])
	return whenChanged(root, ".claude.json", version, func() error { return replaceIn(root, ".claude.json", string(text)) })
}
