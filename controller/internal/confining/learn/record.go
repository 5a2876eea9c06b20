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

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Record runs a command through sandwitness-exec, under the profile within if
// there is one, and returns its exit status. The Run is nil if it never started.
func (o Output) Record(launcher, within string, command []string) (*Run, int, error) {
	tmpdir, err := o.ownTmpdir()
	if err != nil {
		return nil, 0, err
	}
	record, err := os.CreateTemp("", "sandwitness-record-")
	if err != nil {
		return nil, 0, err
	}
	defer os.Remove(record.Name())
	defer record.Close()
	bound := []string{"-p", sbpl.AllowEverything}
	if within != "" {
		bound = []string{"-f", within}
	}
	cmd := exec.Command(launcher, slices.Concat([]string{"--record", record.Name()}, bound, []string{"--"}, command)...)
	if tmpdir != "" {
		cmd.Env = append(os.Environ(), "TMPDIR="+tmpdir)
	}
	status, err := runThroughSignals(cmd)
	keptFiles := tmpdir != "" && os.Remove(tmpdir) != nil
	if err != nil {
		return nil, 0, err
	}
	run := &Run{Program: command[0], behindProxy: hasProxyVariable(), tmpdir: tmpdir}
	if keptFiles {
		run.note("it had a TMPDIR of its own, and left files there: %q", tmpdir)
	}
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

// ownTmpdir makes a TMPDIR for the program, if ours is shared or is the working directory. Then the record
// tells what follows TMPDIR, as "app run" needs, from what does not. A pledge cannot name TMPDIR.
func (o Output) ownTmpdir() (string, error) {
	ours := o.Places["TMPDIR"]
	if o.Format != format.SBPL || ours != o.Places["CWD"] && !slices.Contains(sharedTemporary, ours) {
		return "", nil
	}
	return os.MkdirTemp(ours, "sandwitness-learn-")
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
