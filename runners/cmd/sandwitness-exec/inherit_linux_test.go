package main_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// compile builds a program in the workspace, and returns its path.
func (w *workspace) compile(name, source string, compiler ...string) string {
	w.Helper()
	w.write(name, source)
	program := w.path(strings.TrimSuffix(name, filepath.Ext(name)))
	cmd := w.command(slices.Concat([]string{testenv.Program(w, compiler[0])}, compiler[1:], []string{"-o", program, name})...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if got := w.finish(cmd); got.status != 0 {
		w.Fatalf("%s: %+v", compiler[0], got)
	}
	return program
}

// oddParent starts a command in a state that no shell can set up. Its first argument
// has a bit for each of stdin, stdout and stderr to close.
const oddParent = `#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
	char *environment[] = {"z=1", "a.b=2", "a-b=3", "BASH_FUNC_f%%=() { :\n}", "z=again", "no equals sign", "", "=x", "\xff=\xfe", "IFS=x", 0};
	int ignored[] = {SIGHUP, SIGQUIT, SIGPIPE, SIGTERM, SIGCHLD, SIGSEGV, SIGURG, SIGXFSZ, 64}, blocked[] = {SIGINT, SIGUSR1, SIGCHLD, SIGBUS, 63};
	sigset_t mask;
	sigemptyset(&mask);
	for (int i = 0; i < sizeof ignored / sizeof(int); i++) signal(ignored[i], SIG_IGN);
	for (int i = 0; i < sizeof blocked / sizeof(int); i++) sigaddset(&mask, blocked[i]);
	sigprocmask(SIG_SETMASK, &mask, 0);
	dup2(1, 9);
	for (int fd = 0; fd < 3; fd++) if (atoi(argv[1]) >> fd & 1) close(fd);
	execve(argv[2], argv + 2, environment);
	return 1;
}`

const showInherited = `#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
int main(int argc, char **argv, char **environment) {
	sigset_t mask;
	sigprocmask(0, 0, &mask);
	while (*environment) dprintf(9, "[%s]\n", *environment++);
	for (int fd = 0; fd < 20; fd++) if (fcntl(fd, F_GETFD) >= 0) dprintf(9, "open %d\n", fd);
	for (int s = 1; s <= 64; s++) {
		if (signal(s, SIG_DFL) == SIG_IGN) dprintf(9, "ignored %d\n", s);
		if (sigismember(&mask, s) == 1) dprintf(9, "blocked %d\n", s);
	}
}`

// ownTempDir matches the variables that "app run" adds.
var ownTempDir = regexp.MustCompile(`\[(TMPDIR|TMP|TEMP)=.*/swtmp-.*\n`)

func TestEveryWayInKeepsEnvironmentSignalsAndClosedDescriptors(t *testing.T) {
	w := newWorkspace(t)
	parent, show := w.compile("parent.c", oddParent, "gcc"), w.compile("show.c", showInherited, "gcc")
	controller := filepath.Join(testenv.Bin(t), "sandwitness")
	w.write("app.sb", permissive)
	patched := w.compile("patched.c", showInherited, "gcc")
	for _, args := range [][]string{{"-a", patched}, {"-a", show, "--shim", "shims"}} {
		if got := w.run(append([]string{controller, "app", "patch", "./app.sb"}, args...)...); got.status != 0 {
			t.Fatalf("app patch: %+v", got)
		}
	}
	ways := map[string][]string{
		"exact":   w.confined(show),
		"kernel":  {w.tool, "--enforce", "kernel", "-p", permissive, show},
		"pledge":  w.pledged("stdio", show),
		"app run": {controller, "app", "run", "-a", show, "./app.sb"},
		"patch":   {patched},
		"shim":    {"shims/show"},
		"exec":    {controller, "exec", "-p", permissive, show},
	}
	for _, closed := range []string{"0", "1", "6", "7"} {
		want := w.run(parent, closed, show)
		if !strings.Contains(want.stdout, "[z=again]") || !strings.Contains(want.stdout, "ignored 13\n") {
			t.Fatalf("unconfined: %+v", want)
		}
		for name, command := range ways {
			got := w.run(append([]string{parent, closed}, command...)...)
			if got.stdout = ownTempDir.ReplaceAllString(got.stdout, ""); got != want {
				t.Errorf("%s, closing %s: got %+v\nwant %+v", name, closed, got, want)
			}
		}
	}
}

func TestASignalThatTheCallerIgnoredOrBlockedReachesAProgramThatWantsIt(t *testing.T) {
	w := newWorkspace(t)
	parent := w.compile("parent.c", oddParent, "gcc")
	waiter := w.compile("waiter.c", `#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int main() {
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, 0);
	dprintf(1, "pid=%d\n", getpid());
	for (;;) dprintf(1, "got %d\n", sigwaitinfo(&all, 0));
}`, "gcc")
	s := w.start(append([]string{parent, "0"}, w.confined(waiter)...)...)
	s.number("pid")
	for _, signal := range []unix.Signal{unix.SIGHUP, unix.SIGTERM, unix.SIGUSR1} {
		w.must(s.cmd.Process.Signal(signal))
		s.expect(fmt.Sprintf("got %d\n", signal))
	}
}

func TestReaderSeesTheProgramCloseStderr(t *testing.T) {
	for name, rest := range map[string]string{"asleep": "read x", "busy": "while :; do :; done"} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			cmd := w.command(w.confined("sh", "-c", "echo last >&2; exec 2>&-; "+rest)...)
			_, err := cmd.StdinPipe()
			w.must(err)
			stderr, err := cmd.StderrPipe()
			w.must(err)
			w.must(cmd.Start())
			text, err := io.ReadAll(stderr)
			w.must(err)
			w.must(cmd.Process.Signal(unix.SIGTERM))
			if status := w.wait(cmd); status.Signal() != unix.SIGTERM || string(text) != "last\n" {
				t.Errorf("status %#x, stderr %q", status, text)
			}
		})
	}
}

func TestTheSummaryReachesAPipe(t *testing.T) {
	for _, script := range []string{"exec cat key.secret", "sleep 0.5; exec cat key.secret", "{ sleep 0.5; cat key.secret; } 2>/dev/null; exit 1"} {
		w := newWorkspace(t)
		if got := w.run(w.confined("sh", "-c", script)...); !strings.Contains(got.stderr, "failed after a denial") {
			t.Errorf("%s: %+v", script, got)
		}
	}
}

// With --enforce the entry point forks no twin, so the front has to execute the broker.
func TestTheBrokerIsATwinOrIsExecuted(t *testing.T) {
	w := newWorkspace(t)
	const script = `echo >/dev/null && ! (echo >/dev/zero) 2>/dev/null && tr '\0' '\n' </proc/$PPID/cmdline | head -n 1`
	const profile = `(version 1)(allow default)(deny file-write* (literal "/dev/zero"))`
	for name, flags := range map[string][]string{w.tool: nil, "sandwitness-broker": {"--enforce", "exact"}} {
		got := w.run(slices.Concat([]string{w.tool}, flags, []string{"-p", profile, "sh", "-c", script})...)
		if got != (outcome{stdout: name + "\n"}) {
			t.Errorf("with %q: got %+v, want a broker called %s", flags, got, name)
		}
	}
}
