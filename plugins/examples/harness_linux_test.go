package examples

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const pythonBundle = "python/Landlock.xpc"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sandwitness returns a function that makes commands which share a fresh home.
func sandwitness(t *testing.T) func(args ...string) *exec.Cmd {
	bin, home := testenv.Bin(t), testenv.Dir(t)
	return func(args ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(bin, "sandwitness"), args...)
		command.Env = append(os.Environ(), "SANDWITNESS_HOME="+home, "HOME="+home)
		return command
	}
}

func succeed(t *testing.T, command *exec.Cmd) {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

// conformance runs "runner conform", and returns the names of the checks by status.
func conformance(t *testing.T, command *exec.Cmd) (checks map[string][]string, output string) {
	t.Helper()
	command.Args = append(command.Args, "--format", "json")
	stdout, err := command.Output()
	var envelope struct {
		Data struct {
			Checks []struct{ Name, Status string }
		}
	}
	must(t, json.Unmarshal(stdout, &envelope))
	checks = map[string][]string{}
	for _, check := range envelope.Data.Checks {
		checks[check.Status] = append(checks[check.Status], check.Name)
	}
	if len(checks) == 0 || (err != nil) != (len(checks["failed"]) > 0) {
		t.Fatalf("%s: %v\n%s", command, err, stdout)
	}
	return checks, string(stdout)
}

func conforms(t *testing.T, command *exec.Cmd, skipped string) {
	t.Helper()
	checks, output := conformance(t, command)
	if len(checks["failed"]) > 0 || strings.Join(checks["skipped"], " ") != skipped {
		t.Errorf("want no failure, and only %q skipped:\n%s", skipped, output)
	}
}

func needPython(t *testing.T) {
	if exec.Command("/usr/bin/python3", "-Ic", "import grpc, google.protobuf").Run() != nil {
		testenv.Missing(t, "python3-grpcio and python3-protobuf are not installed")
	}
}
