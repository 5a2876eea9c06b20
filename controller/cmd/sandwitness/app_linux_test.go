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

func TestPatchingAgainUpgradesAWrapperThatGoesThroughAShell(t *testing.T) {
	sh := homeShell(t, "home")
	// A #! line cannot name a program in the first folder, so that gives such a wrapper.
	got := sh(`echo '(version 1) (allow default)' >p.sb; printf '#!/usr/bin/env printenv\n' >show; chmod +x show
		mkdir a=b; cp "$(command -v sandwitness)" "$(command -v sandwitness-exec)" "$(command -v sandwitness-wrapper)" a=b
		./a=b/sandwitness app patch p.sb -a ./show; head -n 1 show
		A=1 ./show A || :`)
	if !strings.Contains(got, "drops some environment variables") || !strings.HasSuffix(got, "#!/bin/sh\n1\n") {
		t.Errorf("got %q", got)
	}
	if got := sh(`sandwitness app patch p.sb -a ./show >/dev/null; env a.b=2 ./show a.b || :`); got != "2\n" {
		t.Errorf("once patched again: %q", got)
	}
}

func TestAShimFailsOnceSandwitnessIsGone(t *testing.T) {
	got := homeShell(t, "home")(`echo '(version 1) (allow default)' >p.sb; mkdir 'my tools' bin
		printf '#!/bin/sh\necho ran\n' >bin/tool; chmod +x bin/tool; PATH=$PWD/shims:$PWD/bin:$PATH
		cp "$(command -v sandwitness)" "$(command -v sandwitness-exec)" "$(command -v sandwitness-wrapper)" 'my tools'
		'my tools/sandwitness' app patch p.sb -a tool --shim shims >/dev/null 2>&1
		env tool
		for gone in sandwitness sandwitness-wrapper; do rm "my tools/$gone"; env tool 2>/dev/null || echo $?; done`)
	if got != "ran\n71\n127\n" {
		t.Errorf("got %q", got)
	}
}
