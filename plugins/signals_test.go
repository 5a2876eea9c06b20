//go:build linux || darwin

package plugins

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestFatalDenySignalsEndTheProcess(t *testing.T) {
	const variable = "SANDWITNESS_TEST_DIE_OF"
	if signal := unix.SignalNum(os.Getenv(variable)); signal != 0 {
		if err := setLimits(); err != nil {
			t.Fatal(err)
		}
		if _, err := countSignals([]syscall.Signal{signal}); err != nil {
			t.Fatal(err)
		}
		if err := unix.Kill(os.Getpid(), signal); err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Second) // another thread may be the one to take it
		return
	}
	for _, name := range []string{"SIGABRT", "SIGSYS", "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"} {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+name)
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			t.Fatal(err)
		}
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != unix.SignalNum(name) {
			t.Errorf("after %s the process ended with %v:\n%.200s", name, cmd.ProcessState, output)
		}
	}
}
