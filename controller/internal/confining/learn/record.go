package learn

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

// Record runs a command through sandwitness-exec, under the profile within if
// there is one, and returns its exit status. The Run is nil if it never started.
func Record(launcher, within string, command []string) (*Run, int, error) {
	record, err := os.CreateTemp("", "sandwitness-record-")
	if err != nil {
		return nil, 0, err
	}
	defer os.Remove(record.Name())
	defer record.Close()
	bound := []string{"-p", "(version 1)(allow default)(allow file-write-setugid job-creation)"} // which the default does not reach
	if within != "" {
		bound = []string{"-f", within}
	}
	status, err := runThroughSignals(exec.Command(launcher, slices.Concat([]string{"--record", record.Name()}, bound, []string{"--"}, command)...))
	if err != nil {
		return nil, 0, err
	}
	run := &Run{Program: command[0], behindProxy: hasProxyVariable()}
	if found, err := exec.LookPath(command[0]); err == nil {
		run.Program, _ = filepath.Abs(found) // It only labels the profile.
	}
	if err := run.readRecord(record); err != nil {
		return nil, 0, fmt.Errorf("the record is damaged: %w", err)
	}
	if !slices.ContainsFunc(run.accesses, func(a access) bool { return purposeOf(a) == running }) {
		return nil, status, nil
	}
	return run, status, nil
}

// runThroughSignals runs the program and survives the signals that end it, so that a
// server which is stopped with Ctrl-C is still learned.
func runThroughSignals(cmd *exec.Cmd) (int, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			// The terminal sends SIGINT and SIGQUIT to the program itself.
			if received == syscall.SIGTERM || received == syscall.SIGHUP {
				_ = cmd.Process.Signal(received) // It may have ended.
			}
		}
	}()
	err := cmd.Wait()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
