package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

func TestReadmeConfinesAProgramInTwoCommands(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(testenv.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)## Confine a program\n.*?```sh\n(.*?)```").FindSubmatch(readme)
	if example == nil || strings.Count(string(example[1]), "\n") != 2 {
		t.Fatalf("the README has no example of two commands: %q", example)
	}
	sh := homeShell(t, "home")
	sh(`mkdir bin .ssh; cp "$(command -v cat)" bin; echo hello >notes.txt; echo key >.ssh/id_ed25519`)
	sh(string(example[1]))
	if got := sh("bin/cat notes.txt"); got != "hello\n" {
		t.Errorf("the learned read gave %q", got)
	}
	if got := sh("! bin/cat .ssh/id_ed25519"); !strings.Contains(got, "Operation not permitted") {
		t.Errorf("reading the key gave %q", got)
	}
	sh(`sandwitness app unpatch ~/bin/cat; cmp bin/cat "$(command -v cat)"`)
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
