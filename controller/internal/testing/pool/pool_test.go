package pool

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/specimens"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSpecimensShareARunnerAndNeverAWorker(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs the Linux back end")
	}
	pool := Pool{local: launch.Runners{Builtins: []launch.Binary{{Name: "standard", Path: filepath.Join(testenv.Bin(t), "sandwitness-runner-standard")}}}}
	defer pool.Close()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	options := Options{WorkDir: testenv.Dir(t)}
	run := func(rules, step string) evidence.Envelope {
		text := fmt.Sprintf(`{"policy": {"source": "(version 1) (allow default) %s"}, "probe_plan": [%s]}`, rules, step)
		specimen, err := specimens.Parse("test.json", []byte(text), ".")
		must(t, err)
		return pool.Run(t.Context(), specimen, options)
	}
	const allowed = `{"open_read": "/etc/passwd", "expect": "allow"}`

	// A sandbox cannot be lifted, so the second read works only in a fresh process.
	first := run("(deny file-read-data)", `{"open_read": "/etc/passwd", "expect": "deny"}`)
	second := run("", allowed)
	if !first.Result.OK || !second.Result.OK {
		t.Fatalf("got %+v, then %+v", first.Result, second.Result)
	}
	if first.Data.Client.RunnerPID != second.Data.Client.RunnerPID {
		t.Error("the runner was launched again")
	}
	if *first.Data.Result.PID == *second.Data.Result.PID || first.Data.Result.WorkDir == second.Data.Result.WorkDir {
		t.Error("the specimens shared a worker or a scratch directory")
	}

	options.Timeout = 100 * time.Millisecond
	if hung := run("", `{"spawn": "/bin/sleep", "args": ["60"]}`); hung.Result.Outcome != envelope.RunnerTimeout {
		t.Fatalf("got %+v, want a timeout", hung.Result)
	}
	options.Timeout = 0
	if next := run("", allowed); !next.Result.OK || next.Data.Client.RunnerPID == first.Data.Client.RunnerPID {
		t.Errorf("the runner that timed out was not replaced: %+v", next.Result)
	}
}
