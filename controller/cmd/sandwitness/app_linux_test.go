package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// homeShell returns a function that runs a script in a fresh home called name.
func homeShell(t *testing.T, name string) func(script string) string {
	t.Helper()
	home := filepath.Join(testenv.Dir(t), name)
	if err := os.Mkdir(home, 0o700); err != nil {
		t.Fatal(err)
	}
	return func(script string) string {
		t.Helper()
		shell := exec.CommandContext(t.Context(), "timeout", "60", "sh", "-ec", script)
		shell.Dir, shell.Env = home, []string{"HOME=" + home, "PATH=" + testenv.Bin(t) + ":" + os.Getenv("PATH")}
		output, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
		return string(output)
	}
}

func TestWrapperKeepsPathsNameAndSignals(t *testing.T) {
	sh := homeShell(t, "a 'b\" \\ $(c) `d`\n\xffe")
	sh(`echo '(version 1) (allow default)' >p.sb; cp /bin/sh shell; sandwitness app patch p.sb -a ./shell --allow-read .`)
	if got := sh(`./shell -c 'echo "${0##*/}"'`); got != "shell\n" {
		t.Errorf("the program was called %q", got)
	}
	got := sh(`mkfifo up; ./shell -c 'trap "exit 7" TERM; echo >up; while :; do sleep 0.05; done' &
		read _ <up; kill $!; wait $! || echo $?`)
	if got != "7\n" {
		t.Errorf("SIGTERM gave %q", got)
	}
	sh("sandwitness app unpatch ./shell; cmp shell /bin/sh")
}

func TestPatchingInAReadOnlyFolderChangesNothing(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can write in any folder")
	}
	got := homeShell(t, "home")(`echo '(version 1) (allow default)' >p.sb; cp /bin/sh shell; chmod 500 .
		sandwitness app patch p.sb -a ./shell || echo refused; chmod 700 .; cmp shell /bin/sh`)
	if !strings.Contains(got, "--shim") || !strings.HasSuffix(got, "refused\n") {
		t.Errorf("got %q", got)
	}
}
