package confine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

// markerTimeout is how long the log is given to start, and to catch up.
const markerTimeout = 20 * time.Second

// recordFromLog runs the program in a child, as a sandboxed process cannot read the log.
func (r *request) recordFromLog() (int, error) {
	if len(r.texts) != 1 || !slices.Contains([]string{"(version 1)(allow default)", sbpl.AllowEverything}, r.texts[0]) {
		return 0, failure{exitUsage, errors.New("macOS cannot record within a profile; give -p '(version 1)(allow default)'")}
	}
	record, err := r.recordOutput().Append()
	if err != nil {
		return 0, err
	}
	defer record.Close()
	recording := seatbelt.Recording{Program: seatbelt.LogProgram, Tag: rand.Text(), Mark: markLog, Timeout: markerTimeout}
	child, err := r.reporter(recording.Tag)
	if err != nil {
		return 0, err
	}
	if err := recording.Start(); err != nil {
		return 0, err
	}
	status, failed := runChild(child)
	warning, err := recording.Finish(record)
	if warning != nil {
		r.say("warning: the record may lack some accesses: %v", warning)
	}
	return status, errors.Join(failed, err)
}

// markLog makes the kernel report something with a tag. Its program lingers, as the
// reports of one that exits at once are often dropped.
func markLog(tag string) error {
	marker := request{command: []string{"/bin/sleep", "0.3"}, clearEnv: true}
	child, err := marker.reporter(tag)
	if err != nil {
		return err
	}
	child.Stdin, child.Stdout = nil, nil
	if err := child.Run(); err != nil {
		return fmt.Errorf("run a program that marks the log: %w", err)
	}
	return nil
}

// reporter is this command again, with a profile that reports. The program is
// found here, as the child's environment may have no PATH.
func (r *request) reporter(tag string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	program, err := r.program()
	if err != nil {
		return nil, err
	}
	child := exec.Command(self, append([]string{"-p", seatbelt.Reporting(tag), "--program", program, "--"}, r.command...)...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.Env = append([]string{}, r.environment()...) // nil would pass on all of ours
	return child, nil
}
