package main_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// guarded has two steps whose expectations show that the policy was in force.
const guarded = `
policy: {source: '(version 1) (allow default) (deny file-read-data file-write* (regex #"secret$"))'}
fixtures: {files: {"${WORK}/public": x, "${WORK}/secret": x}}
probe_plan:
- {step_id: first, open_read: "${WORK}/public", expect: allow}
- {step_id: second, open_read: "${WORK}/secret", expect: deny}
`

type evidence struct {
	Hardening []struct {
		Mechanism, Status string
		Granted           bool
	}
	Instrumentation struct {
		Ports []struct {
			Status, Error, Label string
			ErrnoName            string `json:"errno_name"`
			Environment          map[string]string
		}
	}
}

func (e evidence) statuses() string {
	var all []string
	for _, port := range e.Instrumentation.Ports {
		all = append(all, port.Status)
	}
	return strings.Join(all, " ")
}

func command(t *testing.T, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = testenv.Dir(t), time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir}
	return cmd
}

func sandwitness(t *testing.T, specimen string, flags ...string) *exec.Cmd {
	cmd := command(t, filepath.Join(testenv.Bin(t), "sandwitness"), append([]string{"run", "-", "--work-dir", "w"}, flags...)...)
	cmd.Stdin, cmd.Stdout = strings.NewReader(specimen), &bytes.Buffer{}
	return cmd
}

// finish wants the run to complete and to meet its expectations.
func finish(t *testing.T, cmd *exec.Cmd) evidence {
	t.Helper()
	wait := cmd.Wait
	if cmd.Process == nil {
		wait = cmd.Run
	}
	if err := wait(); err != nil {
		t.Fatalf("%v\n%s", err, cmd.Stdout)
	}
	var envelope struct {
		Data struct {
			Result evidence `json:"runner_result"`
		}
	}
	if err := json.Unmarshal(cmd.Stdout.(*bytes.Buffer).Bytes(), &envelope); err != nil {
		t.Fatal(err)
	}
	return envelope.Data.Result
}

func withPorts(t *testing.T, runner string, ports ...string) *exec.Cmd {
	return sandwitness(t, guarded+"instrumentation: {ports: [{"+strings.Join(ports, "}, {")+"}]}", "--runner", runner)
}
