package plugins

import (
	"os"
	"strconv"
	"strings"
	"testing"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func TestStandbyServesOnlyTheRunThatItSuits(t *testing.T) {
	t.Setenv(runnerv1.StandbyEnv, "1")
	file, err := os.Open("/etc/passwd")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, c := range []struct {
		environment []string
		used        bool
	}{{nil, true}, {[]string{"EXTRA=1"}, false}} {
		backend := testBackend{func(_ *Job, sandbox *Sandbox) { sandbox.Files, sandbox.Env = []*os.File{file}, c.environment }}
		runner := newService(t.Context(), backend)
		waiting := runner.takeStandby()
		runner.standby = make(chan *standby, 1)
		runner.standby <- waiting
		close(runner.standby)

		r := request(t, "", "sh readlink /proc/$PPID/cwd /proc/$PPID/fd/*", "sh ls -l /proc/$$/fd")
		stream := &record{ctx: t.Context()}
		if err := runner.Run(r, stream); err != nil || len(stream.steps) != 2 {
			t.Fatal(err, stream.finished)
		}
		if used := int(stream.steps[0].WorkerPid) == waiting.Pid; used != c.used || !dead(strconv.Itoa(waiting.Pid)) {
			t.Errorf("with %q the standby was used: %v, or it lives on", c.environment, used)
		}
		worker, program := stream.steps[0].Attempt.Stdout, stream.steps[1].Attempt.Stdout
		if !strings.HasPrefix(worker, r.Options.ScratchDir+"\n") || !strings.Contains(worker, file.Name()) || strings.Contains(worker, "socket:") {
			t.Errorf("the worker's directory and descriptors are:\n%s", worker)
		}
		if strings.Contains(program, file.Name()) {
			t.Errorf("a spawned program inherits the sandbox's file:\n%s", program)
		}
	}
}
