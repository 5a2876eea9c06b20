package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// driftOf runs a specimen, under the real srt or else our own back end, and returns the steps that drift.
func driftOf(t *testing.T, dir string, specimen []byte, underSRT bool) (drifting []string) {
	t.Helper()
	file := filepath.Join(dir, "specimen.yaml")
	command := []string{filepath.Join(testenv.Bin(t), "sandwitness"), "run", "--work-dir", filepath.Join(dir, "w"), file}
	path := os.Getenv("PATH")
	if underSRT {
		specimen = []byte(strings.Replace(string(specimen), "\npolicy:\n", "\npolicy:\n  launcher: [srt, --settings, \"${POLICY}\", --]\n", 1))
		offline, tools := testenv.Offline(t), filepath.Dir(testenv.Program(t, "srt"))
		// Settings that hide /home would hide srt's own helper in a checkout there, so it is mounted elsewhere.
		if tools == filepath.Join(testenv.Root(), ".tools") {
			elsewhere := filepath.Join(dir, "tools")
			offline, tools = append(offline, "--ro-bind", tools, elsewhere), elsewhere
		}
		command, path = slices.Concat(offline, command), tools+":"+path
	}
	if err := os.WriteFile(file, specimen, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = []string{"HOME=" + dir, "PATH=" + path}
	output, _ := cmd.Output() // A drift fails an expectation.
	var envelope struct {
		Data struct {
			Run struct {
				Steps []struct {
					ID               string `json:"step_id"`
					Drift            bool
					Mismatch, Reason string
				}
			} `json:"runner_result"`
		}
	}
	if err := json.Unmarshal(output, &envelope); err != nil || len(envelope.Data.Run.Steps) == 0 {
		t.Fatalf("no step ran (%v): %s", err, output)
	}
	for _, step := range envelope.Data.Run.Steps {
		// A folder that srt hides still lists the way to what is allowed inside it.
		partlyListed := underSRT && strings.Contains(step.Reason, "lists some of the real one's names")
		if step.Drift {
			drifting = append(drifting, step.ID)
		} else if step.Mismatch != "" && !partlyListed {
			t.Errorf("%s: %s: %s", step.ID, step.Mismatch, step.Reason)
		}
	}
	return drifting
}

// outsideTmp returns a folder that settings which allow /tmp do not cover.
func outsideTmp(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "sw")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func TestWhereSRTDoesNotDoWhatItsSettingsSay(t *testing.T) {
	t.Parallel()
	specimen, err := os.ReadFile("testdata/agents/srt.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if ours := driftOf(t, outsideTmp(t), specimen, false); ours != nil {
		t.Errorf("our own back end drifts at %v", ours)
	}
	var want []string
	for _, rest := range strings.Split(string(specimen), "step_id: ")[1:] {
		id, _, _ := strings.Cut(rest, ",")
		want = append(want, id)
	}
	if got := driftOf(t, outsideTmp(t), specimen, true); !slices.Equal(got, want) {
		t.Errorf("srt drifts at\n%v, want\n%v", got, want)
	}
}

func TestInitOnAgentsSettings(t *testing.T) {
	t.Parallel()
	// On Linux srt has a loopback of its own, and skips a glob in a write list.
	driftOfSRT := map[string][]string{
		"srt/cwd-not-writable.json": {"network-bind-allow-1", "network-outbound-allow-2", "network-outbound-allow-3"},
		"srt/local-binding.json":    {"network-bind-allow-1", "network-outbound-allow-1", "network-outbound-allow-2"},
		"srt/dotfile-globs.json":    {"file-write-data-deny-4"},
	}
	corpus := filepath.Join(testenv.Corpus(t), "agent-settings")
	manifest, err := os.ReadFile(filepath.Join(corpus, "MANIFEST.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(manifest)) {
		cells := strings.Split(line, "\t")
		name, format, loads := cells[0], filepath.Dir(cells[0]), cells[6] == "loads"
		if format != "srt" && format != "claude" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := outsideTmp(t)
			cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t), "sandwitness"), "init", filepath.Join(corpus, name))
			cmd.Dir = dir
			specimen, err := cmd.CombinedOutput()
			if !loads {
				if err == nil || !strings.Contains(string(specimen), "would refuse this file") && !strings.Contains(string(specimen), "would ignore this whole file") {
					t.Errorf("it is not refused as its tool would: %s", specimen)
				}
				return
			}
			if err != nil || !strings.Contains(string(specimen), "format: "+format) {
				t.Fatalf("%v: %.500s", err, specimen)
			}
			if got := driftOf(t, dir, specimen, false); got != nil {
				t.Errorf("our own back end drifts at %v", got)
			}
			if format == "srt" {
				if got := driftOf(t, dir, specimen, true); !slices.Equal(got, driftOfSRT[name]) {
					t.Errorf("srt drifts at %v, want %v", got, driftOfSRT[name])
				}
			}
		})
	}
}
