package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/testing/recorded"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A modelAnswer is the part of an "explain" or "check" envelope that these tests read.
type modelAnswer struct {
	Data struct {
		Decision string
		Findings []struct{ Severity, Message string }
	}
}

func askModel(t *testing.T, bin, dir string, wantExit int, args ...string) modelAnswer {
	t.Helper()
	command := exec.Command(filepath.Join(bin, "sandwitness"), append(args, "--os", "macos", "--format", "json")...)
	command.Dir = dir
	output, err := command.Output()
	if command.ProcessState.ExitCode() != wantExit {
		t.Fatalf("%v, want exit status %d\n%s", err, wantExit, output)
	}
	var answer modelAnswer
	if err := json.Unmarshal(output, &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func defines(params map[string]string) []string {
	var args []string
	for name, value := range params {
		args = append(args, "-D", name+"="+value)
	}
	return args
}

func TestExplainAgreesWithMacs(t *testing.T) {
	bin, dir := testenv.Bin(t), t.TempDir()
	records, err := recorded.Cases()
	if err != nil || len(records) == 0 {
		t.Fatalf("no verdicts: %v", err)
	}
	for _, record := range records {
		t.Run(record.ID, func(t *testing.T) {
			if err := os.WriteFile(filepath.Join(dir, "p.sb"), []byte(record.Profile), 0o600); err != nil {
				t.Fatal(err)
			}
			args := []string{"explain", "--kind", record.Filter.Kind, "p.sb", record.Operation, record.Filter.Value}
			if got := askModel(t, bin, dir, 0, append(args, defines(record.Params)...)...).Data.Decision; got != record.Expect {
				t.Errorf("got %s for %+v", got, record)
			}
		})
	}
}

func TestCheckOnRealProfiles(t *testing.T) {
	bin, dir := testenv.Bin(t), filepath.Join(testenv.Corpus(t), "sbpl")
	manifest, err := os.ReadFile(filepath.Join(dir, "MANIFEST.tsv"))
	_, rows, _ := strings.Cut(string(manifest), "\n")
	if err != nil || rows == "" {
		t.Fatalf("no manifest: %v", err)
	}
	for row := range strings.Lines(rows) {
		cells := strings.Split(row, "\t")
		name, kind, prelude := cells[0], cells[5], cells[6]
		t.Run(name, func(t *testing.T) {
			var params map[string]string
			if err := json.Unmarshal([]byte(cells[7]), &params); err != nil {
				t.Fatal(err)
			}
			args := append([]string{"check"}, defines(params)...)
			for _, file := range append(strings.Fields(prelude), name) {
				args = append(args, "-f", file)
			}
			if kind != "broken" {
				askModel(t, bin, dir, 0, args...)
				return
			}
			findings := askModel(t, bin, dir, 1, args...).Data.Findings
			if len(findings) != 1 || findings[0].Severity != "error" || !strings.Contains(findings[0].Message, "C++ raw string") {
				t.Errorf("got %v, want one error that names the wrapper", findings)
			}
		})
	}
}
