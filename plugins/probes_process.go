package plugins

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func spawn(c *Call) error {
	return runProgram(c, append([]string{c.Target}, c.Args...), "", c.worker.environment)
}

// runProgram gives the program the worker's empty input, and its output and error, which are captured.
func runProgram(c *Call, argv []string, dir string, environment []string) error {
	pid, err := syscall.ForkExec(c.pathArg(c.Target), argv, &syscall.ProcAttr{Dir: dir, Env: environment, Files: []uintptr{0, 1, 2}})
	if err != nil {
		return err
	}
	status, started, err := awaitProgram(pid, c.worker.DenySignals)
	if err != nil {
		return err
	}
	if !status.Signaled() {
		c.Result.ExitCode = new(int32(status.ExitStatus()))
		return nil
	}
	c.Result.Signal = signalName(status.Signal())
	if started {
		return nil
	}
	c.Result.Outcome = outcomeKilled
	c.Result.KilledByPolicy = slices.Contains(c.worker.DenySignals, status.Signal())
	return fmt.Errorf("the child was killed by %s", c.Result.Signal)
}

func waitFor(pid int) (unix.WaitStatus, error) {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(pid, &status, 0, nil)
		if err == nil {
			return status, nil
		}
		if !errors.Is(err, unix.EINTR) {
			// Not wrapped: this errno would be taken for the attempt's.
			return 0, errors.New("wait for the child: " + err.Error())
		}
	}
}

// sendSignal sends signal 0, which is checked like any other and does nothing.
func sendSignal(c *Call) error {
	switch c.Target {
	case "", "self":
		return unix.Kill(c.worker.pid, 0)
	case "child":
		return signalChild(c)
	case "outside":
		err := unix.Kill(c.worker.RunnerPid, 0)
		if err == nil && c.worker.isolated {
			return fmt.Errorf("the runner's pid is another process in this pid namespace: %w", unix.ESRCH)
		}
		return err
	}
	return signalPid(c.Target)
}

func couldSignal(c *Call) error {
	switch c.Target {
	case "", "self", "outside":
		return unix.Kill(os.Getpid(), 0)
	case "child":
		return fork(c)
	}
	return signalPid(c.Target)
}

func signalPid(text string) error {
	pid, err := strconv.Atoi(text)
	if err != nil {
		return err
	}
	return unix.Kill(pid, 0)
}

func mapExec(*Call) error {
	memory, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	return unix.Munmap(memory)
}
