package main_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// patience is only ever used up by a test that fails.
const patience = 3 * time.Minute

// brokered has what Landlock cannot express: a regex, and a deny inside an allow.
const brokered = `(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath (param "WORK")) (subpath "/dev"))
(deny file-read* file-write* (subpath (string-append (param "WORK") "/private")))
(deny file-read-data file-write* (regex #"\.secret$"))
`

const permissive = "(version 1)(allow default)"

// A workspace is a directory that holds the brokered profile and files it denies.
type workspace struct {
	*testing.T
	dir, tool string
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	w := &workspace{t, testenv.Dir(t), filepath.Join(testenv.Bin(t), "sandwitness-exec")}
	w.write("profile.sb", brokered)
	w.write("public", "open\n")
	w.write("key.secret", "hidden\n")
	w.write("private/note", "hidden\n")
	return w
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) write(name, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.WriteFile(w.path(name), []byte(text), 0o600))
}

// confined returns the command line that runs args under the brokered profile.
func (w *workspace) confined(args ...string) []string {
	return append([]string{w.tool, "-f", "profile.sb", "-D", "WORK=" + w.dir}, args...)
}

// inBothModes runs a test with each mode's way to confine a command.
func inBothModes(t *testing.T, test func(w *workspace, prefix []string)) {
	t.Run("exact", func(t *testing.T) {
		w := newWorkspace(t)
		test(w, w.confined())
	})
	t.Run("kernel", func(t *testing.T) {
		w := newWorkspace(t)
		test(w, []string{w.tool, "--enforce", "kernel", "-p", permissive})
	})
}

func (w *workspace) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	w.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = w.dir, patience
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir, "TMPDIR=" + w.dir, "TERM=dumb"}
	return cmd
}

type outcome struct {
	status         int
	stdout, stderr string
}

func (w *workspace) run(args ...string) outcome {
	w.Helper()
	return w.finish(w.command(args...))
}

func (w *workspace) finish(cmd *exec.Cmd) outcome {
	w.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	w.must(cmd.Start())
	status := w.wait(cmd)
	return outcome{status.ExitStatus(), stdout.String(), stderr.String()}
}

func (w *workspace) wait(cmd *exec.Cmd) syscall.WaitStatus {
	w.Helper()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		w.Fatal(err)
	}
	return cmd.ProcessState.Sys().(syscall.WaitStatus)
}

func (w *workspace) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("waited in vain until %s", what)
		}
	}
}

func (w *workspace) awaitState(pid int, state byte) {
	w.Helper()
	w.eventually("the state is "+string(state), func() bool {
		stat, err := procfs.ReadStat(pid)
		return err == nil && (stat.State == state || state == 'T' && stat.IsStopped())
	})
}

func (w *workspace) awaitEnd(pid int) {
	w.Helper()
	w.eventually("the process has ended", func() bool {
		stat, err := procfs.ReadStat(pid)
		return err != nil || stat.State == 'Z'
	})
}
