package main_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// startWaiting returns the commands that a run offers, by debugger.
func startWaiting(t *testing.T, cmd *exec.Cmd) map[string]string {
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	offered := map[string]string{}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		name, arguments, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		if offered[name] = arguments; name == "lldb" {
			return offered
		}
	}
	t.Fatalf("no worker waited: %v\n%s", cmd.Wait(), cmd.Stdout)
	return nil
}

func TestGDBStopsAtTheStep(t *testing.T) {
	t.Parallel()
	gdb := testenv.Program(t, "gdb")
	const timeout = 4 * time.Second
	run := sandwitness(t, guarded, "--break-at", "second", "--timeout-ms", fmt.Sprint(timeout.Milliseconds()))
	offered := startWaiting(t, run)
	time.Sleep(timeout)
	output, err := command(t, "sh", "-c", "exec "+gdb+" -nx -batch "+offered["gdb"]+" -ex 'set language c' -ex 'print stepID.str[0]@stepID.len' -ex detach").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Breakpoint 1, ") || !strings.Contains(string(output), `"second"`) {
		t.Fatalf("%v\n%s", err, output)
	}
	finish(t, run)
}

func TestDelveStopsAtTheFirstStep(t *testing.T) {
	t.Parallel()
	dlv := testenv.Program(t, "dlv")
	run := sandwitness(t, guarded, "--debug")
	arguments, typed, _ := strings.Cut(startWaiting(t, run)["dlv"], "# then type ")
	typed = strings.ReplaceAll(strings.Trim(typed, `"`), `" and "`, "\n")
	debugger := command(t, dlv, append(strings.Fields(arguments), "--allow-non-terminal-interactive")...)
	// Delve detaches thread by thread, and fails if the worker ends meanwhile. So it stays to the end.
	debugger.Stdin = strings.NewReader(typed + "\nprint stepID\nclearall\ncontinue\nquit\nn\n")
	output, err := debugger.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "[Breakpoint 1]") || !strings.Contains(string(output), `"first"`) {
		t.Fatalf("%v\n%s", err, output)
	}
	finish(t, run)
}

func TestHopelessWaitsAreRefused(t *testing.T) {
	for flags, want := range map[string]string{
		"--debug --runner standard": "get-task-allow", "--break-at third": "no step with the id", "--debug --predict": "nothing to debug",
	} {
		cmd := sandwitness(t, guarded, strings.Fields(flags)...)
		if err := cmd.Run(); err == nil || !strings.Contains(fmt.Sprint(cmd.Stdout), want) {
			t.Errorf("%s: %v\n%s", flags, err, cmd.Stdout)
		}
	}
}
