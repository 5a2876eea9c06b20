package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// TestLaunchers runs each specimen in testdata/launchers, which is named after the real tool that it starts.
func TestLaunchers(t *testing.T) {
	files, err := filepath.Glob("testdata/launchers/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no specimens: %v", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tool, _, _ := strings.Cut(name, "-")
			testenv.Program(t, "bwrap") // most of the tools use it
			if account, err := user.LookupId(strconv.Itoa(os.Getuid())); tool == "firejail" && (err != nil || account.Username == "nobody") {
				t.Skip("firejail refuses the user nobody, and one who has no account")
			}
			home := testenv.Dir(t)
			work := filepath.Join(home, "w")
			command := []string{filepath.Join(testenv.Bin(t), "sandwitness"), "run", "--work-dir", work, file}
			// These two might call out. The others need no such wrapping, and firejail could not run inside it.
			if tool == "srt" || tool == "codex" {
				command = slices.Concat(testenv.Offline(t), command)
			}
			cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
			cmd.Env = []string{"HOME=" + home, "PATH=" + filepath.Dir(testenv.Program(t, tool)) + ":" + os.Getenv("PATH")}
			output, err := cmd.Output()
			var envelope struct {
				Result struct{ Error string }
				Data   struct {
					Run struct {
						Summary struct{ Steps, Passed int }
						Steps   []struct{ Mismatch, Reason string }
					} `json:"runner_result"`
				}
			}
			if err := json.Unmarshal(output, &envelope); err != nil {
				t.Fatalf("%v in %s", err, output)
			}
			if run := envelope.Data.Run; err != nil || run.Summary.Steps == 0 || run.Summary.Passed != run.Summary.Steps {
				t.Errorf("%v: %s", err, envelope.Result.Error)
				for i, step := range run.Steps {
					if step.Mismatch != "" {
						t.Logf("step %d: %s: %s", i+1, step.Mismatch, step.Reason)
					}
				}
			}
			if left, err := os.ReadDir(work); err != nil || len(left) > 0 {
				t.Errorf("the run left %v: %v", left, err)
			}
		})
	}
}

func TestConformanceThroughBubblewrap(t *testing.T) {
	dir := testenv.Dir(t)
	launcher := `launcher: [` + testenv.Program(t, "bwrap") + `, --dev-bind, /, /, --clearenv, --new-session, `
	for name, rest := range map[string]string{"allow.yaml": `--]`, "deny.yaml": `--ro-bind, "${WORK}/guarded", "${WORK}/guarded", --]`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(launcher+rest), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t), "sandwitness"), "runner", "conform", "standard", "--allow", "allow.yaml", "--deny", "deny.yaml")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	// The suite has no actors, so it cannot try the four steps of an extension.
	if err != nil || !strings.Contains(string(output), "0 failed, 4 skipped") || strings.Count(string(output), "skipped  extension/") != 4 {
		t.Errorf("%v\n%s", err, output)
	}
}
