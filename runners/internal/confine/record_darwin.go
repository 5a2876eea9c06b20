package confine

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

// logDelay is how long the log is given to catch up.
const logDelay = 2 * time.Second

// recordFromLog runs the program in a child, as a sandboxed process cannot read the log.
func (r *request) recordFromLog() (int, error) {
	if !slices.Equal(r.texts, []string{"(version 1)(allow default)"}) {
		return 0, failure{exitUsage, errors.New("macOS cannot record within a profile; give -p '(version 1)(allow default)'")}
	}
	record, err := r.recordOutput().Append()
	if err != nil {
		return 0, err
	}
	defer record.Close()
	tag, began := rand.Text(), time.Now()
	child, err := r.reporter(tag)
	if err != nil {
		return 0, err
	}
	status, err := runChild(child)
	if err != nil {
		return 0, err
	}
	time.Sleep(logDelay)
	return status, seatbelt.Record(context.Background(), seatbelt.LogProgram, seatbelt.LogStart(began, time.Now(), ""), tag, record)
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
