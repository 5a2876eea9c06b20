package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A codexTrial is a folder with Codex's settings, in which sandwitness runs with no network.
type codexTrial struct {
	*testing.T
	dir string
}

func newCodexTrial(t *testing.T, settings string) codexTrial {
	t.Parallel()
	trial := codexTrial{t, testenv.Dir(t)}
	trial.write("config.toml", settings)
	return trial
}

func (c codexTrial) write(name, text string) {
	if err := os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600); err != nil {
		c.Fatal(err)
	}
}

func (c codexTrial) sandwitness(arguments ...string) ([]byte, error) {
	bin := testenv.Bin(c)
	argv := slices.Concat(testenv.Offline(c), []string{"--tmpfs", "/var/tmp"}, testenv.OwnTmp(c.dir, bin), []string{filepath.Join(bin, "sandwitness")}, arguments)
	cmd := exec.CommandContext(c.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = c.dir, []string{"HOME=" + c.dir, "PATH=" + filepath.Dir(testenv.Program(c, "codex")) + ":" + os.Getenv("PATH")}
	return cmd.Output()
}

type codexStep struct {
	Verdict string
	Drift   bool
	Probe   struct{ Target string }
}

func (c codexTrial) run(specimen string) (steps []codexStep, output []byte) {
	// The fixtures stay out of /tmp, which most of these settings have a rule for. A step that drifts may fail the run.
	output, _ = c.sandwitness("run", "--work-dir", "/var/tmp", specimen)
	var envelope struct {
		Data struct {
			Run struct{ Steps []codexStep } `json:"runner_result"`
		}
	}
	if err := json.Unmarshal(output, &envelope); err != nil {
		c.Fatalf("%v in %s", err, output)
	}
	return envelope.Data.Run.Steps, output
}

// codexLauncher puts the settings where a user has them, as a relative path starts there.
func codexLauncher(flags string) string {
	return `[sh, -c, 'mkdir -p ~/.codex && cp "$0" ~/.codex && exec codex sandbox ` + flags + ` -- "$@"', "${POLICY}"]`
}

func TestCodexCorpusDoesNotDrift(t *testing.T) {
	const workspaceWrite = "-c sandbox_mode=workspace-write"
	for name, c := range map[string]struct{ flags, profile, driftsIn string }{
		"builtin-full-access": {}, "deny-globs": {}, "git-writable": {}, "toml-1-1": {},
		"full-access":            {flags: "-c sandbox_mode=danger-full-access"},
		"misplaced-network":      {flags: workspaceWrite},
		"unselected-profile":     {flags: workspaceWrite},
		"no-default-permissions": {flags: "-P dotfiles-workspace", profile: "dotfiles-workspace"},
		// Its environment has no TMPDIR, so Codex does not make that writable.
		"relative-root": {flags: workspaceWrite, driftsIn: "/tmpdir/"},
	} {
		text, err := os.ReadFile(filepath.Join(testenv.Corpus(t), "agent-settings", "codex", name+".toml"))
		if err != nil {
			t.Fatal(err)
		}
		// Codex starts itself again inside the sandbox, so it must be able to read its own program.
		const minimal = "\":minimal\" = \"read\"\n"
		program, err := filepath.EvalSymlinks(testenv.Program(t, "codex"))
		if err != nil {
			t.Fatal(err)
		}
		withCodex := strings.Replace(string(text), minimal, fmt.Sprintf("%s%q = 'read'\n", minimal, filepath.Dir(filepath.Dir(program))), 1)
		for backEnd, with := range map[string]struct{ settings, launcher, driftsIn string }{
			"ours": {string(text), "[]", ""}, "theirs": {withCodex, codexLauncher(c.flags), c.driftsIn},
		} {
			t.Run(name+"/"+backEnd, func(t *testing.T) {
				trial := newCodexTrial(t, with.settings)
				trial.write("policy.yaml", fmt.Sprintf("policy: {file: config.toml, params: {PERMISSION_PROFILE: %q}, launcher: %s}", c.profile, with.launcher))
				if output, err := trial.sandwitness("init", "policy.yaml", "-o", "suite.yaml"); err != nil {
					t.Fatalf("init: %v\n%s", err, output)
				}
				steps, output := trial.run("suite.yaml")
				drifted := slices.DeleteFunc(slices.Clone(steps), func(s codexStep) bool { return !s.Drift })
				if with.driftsIn == "" && !strings.Contains(string(output), `"ok": true`) || (len(drifted) > 0) != (with.driftsIn != "") {
					t.Fatalf("%d of %d steps drifted: %+v\n%.600s", len(drifted), len(steps), drifted, output)
				}
				for _, step := range drifted {
					if !strings.Contains(step.Probe.Target, with.driftsIn) || step.Verdict != "deny" {
						t.Errorf("drift: %+v", step)
					}
				}
			})
		}
	}
}

// TestWhereCodexDiffersFromItsSettings holds docs/reference/agents.md's table to the real tool.
func TestWhereCodexDiffersFromItsSettings(t *testing.T) {
	const profile = "default_permissions = 'a'\n[permissions.a]\nextends = ':workspace'\n"
	const noStart = "sandbox_apply_failed"
	for name, c := range map[string]struct{ settings, steps, want string }{
		"sandbox_mode": {"sandbox_mode = 'workspace-write'", "{open_read: a.key}, {open_write: a.key}", "allow deny!"},
		"globs": {
			profile + "filesystem = {glob_scan_max_depth = 1, ':workspace_roots' = {'**/*.key' = 'deny'}}",
			"{open_read: a.key}, {create: later.key}, {open_read: d.key/file}, {open_read: d/e/deep.key}", "deny allow! allow! allow!",
		},
		"hosts with no proxy": {profile + "network = {enabled = true, domains = {'example.org' = 'allow'}}", "{tcp_connect: '${web}'}", "allow"},
		"TMPDIR is kept":      {profile + "filesystem = {':tmpdir' = 'deny'}", "{open_read: d/e/deep.key}", "deny"},
		"TMPDIR is removed":   {profile + "filesystem = {':tmpdir' = 'deny'}\n[shell_environment_policy]\nexclude = ['TMPDIR']", "{open_read: d/e/deep.key}", "allow!"},
		"a writable file":     {profile + "filesystem = {':workspace_roots' = {'a.key' = 'write'}}", "{open_write: a.key}", noStart},
		"a glob from /":       {profile + "filesystem = {'/**/*.key' = 'deny'}", "{open_read: a.key}", noStart},
	} {
		t.Run(name, func(t *testing.T) {
			trial := newCodexTrial(t, c.settings)
			trial.write("suite.yaml", `
policy: {file: config.toml, params: {TMPDIR: "${WORK}/d/e"}, launcher: `+codexLauncher("")+`}
fixtures:
  files: {"${WORK}/a.key": x, "${WORK}/d.key/file": x, "${WORK}/d/e/deep.key": x}
  listeners: {web: tcp}
probe_plan: [`+c.steps+`]`)
			steps, output := trial.run("suite.yaml")
			// A verdict that drifts is marked with "!".
			var got []string
			for _, step := range steps {
				got = append(got, step.Verdict+map[bool]string{true: "!"}[step.Drift])
			}
			if strings.Contains(string(output), noStart) {
				got = []string{noStart}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s\n%.600s", got, c.want, output)
			}
		})
	}
}
