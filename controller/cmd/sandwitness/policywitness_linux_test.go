package main

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// The verdicts of PolicyWitness's current requests, step by step. They are what its author recorded on a Mac,
// or else what the policy implies. After a slash is the prediction for a step that has no verdict here.
var policyWitnessVerdicts = map[string]string{
	"admission_ok.json":           "allow allow",
	"phases.json":                 "allow deny allow inconclusive/deny allow deny",
	"deny_default.json":           "deny deny unsupported/deny inconclusive/deny deny",
	"mach_allowonly.json":         "unsupported/allow unsupported/deny unsupported/deny unsupported/deny",
	"exec_baseline.json":          "allow",
	"augment_capture.json":        "allow",
	"file_read_deny.json":         "deny",
	"extension_delivery.json":     "deny deny allow allow allow deny allow allow",
	"extension_termination.json":  "deny allow allow allow allow allow deny",
	"extension_redelegation.json": "deny deny allow allow allow allow allow allow allow allow allow allow deny deny",
}

var policyWitnessRefusals = map[string]string{
	"admission_badlast.json": `create takes no "args"`,
	"capture_typo.json":      `unknown key "capture_compiled_profiel"`,
}

// authorsFiles are what the requests expect below /private/tmp. The profile stands in for one that was not published.
var authorsFiles = map[string]string{
	"pw/trust/A/target.txt":          "a",
	"pw/trust/C/w/target":            "c",
	"pw/trust/E/.keep":               "",
	"pw/trust/F/d/mine.sb":           "(version 1)",
	"pw/scope/S1/helper":             "#!/bin/sh\n",
	"pwB.0821ex/.keep":               "",
	"pw-extension-review/target.txt": "t",
}

type requestResult struct {
	Result struct {
		Outcome string `json:"normalized_outcome"`
		Error   string
	}
	Data struct {
		Run struct {
			Warnings []string
			Steps    []struct {
				Verdict string
				Drift   bool
				Check   struct{ Outcome string } `json:"sandbox_check"`
			}
		} `json:"runner_result"`
	}
}

// runWithPrivateTmp runs a request in a root of its own, whose /private/tmp holds only these files. The run must leave no more there.
func runWithPrivateTmp(t *testing.T, request string, files map[string]string) (result requestResult) {
	t.Helper()
	private, home := testenv.Dir(t), testenv.Dir(t)
	for name, content := range files {
		path := filepath.Join(private, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	top, err := os.ReadDir("/")
	if err != nil {
		t.Fatal(err)
	}
	arguments := []string{"--unshare-net", "--die-with-parent", "--bind", private, "/private/tmp"}
	for _, entry := range top {
		path := "/" + entry.Name()
		if target, err := os.Readlink(path); err == nil {
			arguments = append(arguments, "--symlink", target, path)
		} else if entry.IsDir() && path != "/private" {
			arguments = append(arguments, "--dev-bind", path, path)
		}
	}
	arguments = append(arguments, filepath.Join(testenv.Bin(t), "sandwitness"), "run", "--work-dir", filepath.Join(home, "w"), request)
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bwrap"), arguments...)
	var stderr strings.Builder
	cmd.Env, cmd.Dir, cmd.Stderr = []string{"HOME=" + home}, home, &stderr
	output, failure := cmd.Output()
	if err := json.Unmarshal(output, &result); err != nil || (failure == nil) != (result.Result.Outcome == "ok") {
		t.Fatalf("%v, %v: %s%s", failure, err, output, &stderr)
	}
	err = fs.WalkDir(os.DirFS(private), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, known := files[name]; err == nil && !entry.IsDir() && !known {
			t.Errorf("the run left %s", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (r requestResult) verdicts() string {
	var words []string
	for _, step := range r.Data.Run.Steps {
		word := step.Verdict
		if word != "allow" && word != "deny" {
			word += "/" + step.Check.Outcome
		}
		if step.Drift {
			word += "(drift)"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestPolicyWitnessCurrentRequests(t *testing.T) {
	t.Parallel()
	corpus := filepath.Join(testenv.Corpus(t), "policywitness", "current")
	sources, err := os.ReadFile(filepath.Join(corpus, "SOURCES.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range slices.Collect(strings.Lines(string(sources)))[1:] {
		cells := strings.Split(line, "\t")
		name, accepted := cells[0], strings.HasPrefix(cells[4], "yes")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := runWithPrivateTmp(t, filepath.Join(corpus, name), authorsFiles)
			if !accepted {
				if got.Result.Outcome != "bad_request" || !strings.Contains(got.Result.Error, policyWitnessRefusals[name]) || got.verdicts() != "" {
					t.Errorf("it is not refused whole: %+v", got)
				}
				return
			}
			want := policyWitnessVerdicts[name]
			if got.Result.Outcome != "ok" || got.verdicts() != want {
				t.Errorf("%+v\ngot  %s\nwant %s", got.Result, got.verdicts(), want)
			}

			bare := runWithPrivateTmp(t, filepath.Join(corpus, name), nil)
			if name == "augment_capture.json" {
				if !strings.Contains(strings.Join(got.Data.Run.Warnings, "\n"), "no receipt") {
					t.Errorf("nothing says that there is no receipt: %q", got.Data.Run.Warnings)
				}
				if bare.Result.Outcome != "bad_policy" || !strings.Contains(bare.Result.Error, "mine.sb") {
					t.Errorf("without its import: %+v", bare.Result)
				}
			} else if bare.Result.Outcome != "ok" || len(bare.Data.Run.Steps) != len(strings.Fields(want)) || strings.Contains(bare.verdicts(), "drift") {
				t.Errorf("without the author's files: %+v: %s", bare.Result, bare.verdicts())
			}
		})
	}
}
