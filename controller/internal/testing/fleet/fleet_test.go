package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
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
	crew := Crew{binaries: []Binary{{Name: defaultRunner, Path: filepath.Join(testenv.Bin(t), binaryPrefix+defaultRunner)}}}
	defer crew.Close()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	options := Options{WorkDir: testenv.Dir(t)}
	run := func(rules, step string) evidence.Envelope {
		text := fmt.Sprintf(`{"policy": {"source": "(version 1) (allow default) %s"}, "probe_plan": [%s]}`, rules, step)
		specimen, err := specimens.Parse("test.json", []byte(text), ".")
		must(t, err)
		return crew.Run(t.Context(), specimen, options)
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

func TestScratchAvoidsTemporaryDirectories(t *testing.T) {
	root := testenv.Dir(t)
	if len(root) > longestParent-12 {
		t.Skip("TMPDIR is too long to hold a suitable directory")
	}
	at := func(name string) string { return filepath.Join(root, name) }
	must(t, os.Mkdir(at("tmp"), 0o700))
	must(t, os.Symlink(at("tmp"), at("link")))
	must(t, os.WriteFile(at("file"), nil, 0o600))
	unsuitable := []string{at("tmp/cache"), at("link/cache"), at("file/cache"), at(strings.Repeat("x", longestParent)), "relative"}

	dir, warning := chooseParent(slices.Values(append(unsuitable, at("tmpish"))), []string{at("tmp")})
	if dir != at("tmpish") || warning != "" {
		t.Errorf("got %q, %q", dir, warning)
	}
	if _, warning := chooseParent(slices.Values(unsuitable), []string{at("tmp")}); !strings.Contains(warning, "--work-dir") {
		t.Errorf("with only temporary directories left, the warning is %q", warning)
	}
}

func TestRemoveScratchOpensLockedDirectories(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "scratch")
	must(t, os.MkdirAll(filepath.Join(dir, "locked", "inner"), 0o700))
	must(t, os.Chmod(filepath.Join(dir, "locked"), 0))
	must(t, removeScratch(dir))
	if _, err := os.Lstat(dir); !os.IsNotExist(err) {
		t.Errorf("it is still there: %v", err)
	}
}
