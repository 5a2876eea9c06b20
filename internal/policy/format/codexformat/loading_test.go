package codexformat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// loading has files, each with a part of our reason if Codex refuses it.
var loading = []struct{ text, refusal string }{
	{"", ""},
	{"\uFEFFa = {\nb = \"\\e\", c = 07:32,\n}\n[sandbox_workspace_write]\nunknown = 1", ""},
	{workspaceMode + "[permissions.a]\nextends = 'none'\nfilesystem = {relative = 'read'}", ""},
	{readOnly + files + "':cwd' = 'write'\n':tmpdir/**' = 'write'\n'/a/[b' = 'none'\n" + inRoots + "'./**' = 'read'\n'a/*.{b,c}' = 'deny'", ""},
	{"a = 1\na = 2", "2:1: not valid TOML"},
	{"sandbox_mode = 'readonly'", `did you mean "read-only"`},
	{"model = 1", "model must be a string, but is a number"},
	{"approval_policy = 'untrusted'", "no longer supported"},
	{"profile = 'a'\n[profiles.a]", "no longer supported"},
	{"[sandbox_workspace_write]\nwritable_roots = '/a'", "must be a list"},
	{"[features]\nsandbox_mode = 'read-only'", "must be a boolean"},
	{"[features.network_proxy]\nunknown = 1", "not a key that it knows"},
	{environment + "filters = {A = 'include'}\nexclude = []", "cannot be mixed"},
	{"[permissions.a]", "does not set default_permissions"},
	{"default_permissions = ':other'", "names no profile"},
	{workspaceMode + "[permissions.':a']", "starts with a colon"},
	{workspaceMode + files + "'/a' = 'Read'", "not a value that it knows"},
	{bare + "extends = 'a'", "extend itself"},
	{bare + "extends = ':danger-full-access'", "cannot extend"},
	{readOnly + files + "'**/.env' = 'deny'", "must be absolute"},
	{readOnly + files + "'/a/*' = 'read'", `only "deny" takes`},
	{readOnly + files + "':root' = {a = 'write'}", "no table of subpaths"},
	{readOnly + files + "glob_scan_max_depth = 0", "at least 1"},
	{readOnly + inRoots + "'./a' = 'read'", "must be relative"},
	{readOnly + inRoots + "'a/../b' = 'deny'", "must be relative"},
}

func TestLoading(t *testing.T) {
	for _, c := range loading {
		_, err := compileOn("linux", nil, c.text)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("got %v, want %q, for\n%s", err, c.refusal, c.text)
		}
	}
}

func TestLoadingAgreesWithCodex(t *testing.T) {
	for _, c := range loading {
		t.Run(c.refusal, func(t *testing.T) { compareWithCodex(t, c.text) })
	}
}

func TestTheCorpusLoadsAsInCodex(t *testing.T) {
	names, _ := filepath.Glob(filepath.Join(testenv.Corpus(t), "agent-settings", "codex", "*.toml"))
	if len(names) == 0 {
		t.Fatal("the corpus has no settings for Codex")
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(name), func(t *testing.T) { compareWithCodex(t, string(text)) })
	}
}

// compareWithCodex asks "codex sandbox", which starts no hook and no server, to run a command that does nothing.
func compareWithCodex(t *testing.T, text string) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can Codex be kept off the network")
	}
	t.Parallel()
	dir := testenv.Dir(t)
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	argv := slices.Concat(testenv.Offline(t), testenv.OwnTmp(dir), []string{testenv.Program(t, "codex"), "sandbox", "--", "/bin/true"})
	command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "CODEX_HOME=" + dir}
	output, theirs := command.CombinedOutput()
	if theirs != nil && !strings.Contains(string(output), "Error: ") {
		t.Fatalf("Codex failed, and not to load the file: %v\n%s", theirs, output)
	}
	if _, ours := compileOn("linux", nil, text); (ours == nil) != (theirs == nil) {
		t.Errorf("we say %v, and Codex says %v\n%s", ours, theirs, output)
	}
}
