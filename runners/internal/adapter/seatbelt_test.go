package adapter

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/internal/testenv"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

// newWitness is on a system that denies the worker 42 everything.
func newWitness(t *testing.T, source string) *witness {
	p, _ := load.Compile(load.Text("p.sb", source), format.Environment{OS: "macos", Work: "/nowhere", Dir: testenv.Dir(t), Lookup: host.Lookup})
	m := newModel(p, p.Environment.Dir)
	return &witness{model: m, workers: []int32{41, 42}, needed: map[string][]probe.Need{}, check: func(pid int, _ seatbelt.Query) (int32, syscall.Errno) {
		if pid != 42 {
			return -1, syscall.ESRCH
		}
		return 1, 0
	}}
}

func (w *witness) try(id, kind, action, target string) *runnerv1.StepResult {
	result := &runnerv1.StepResult{StepId: id, WorkerPid: 42, Control: &runnerv1.Control{Ok: true}}
	w.predict(&runnerv1.Step{Id: id, Attempt: &runnerv1.Attempt{Kind: kind, Action: action, Target: target}}, result)
	return result
}

func TestSandboxCheckStandsBesideTheModel(t *testing.T) {
	const allow, deny = runnerv1.Decision_DECISION_ALLOW, runnerv1.Decision_DECISION_DENY
	w := newWitness(t, "(version 1) (allow default)")
	if r := w.try("a", "file", "readdir", "."); r.Model.Decision != allow || r.Check.Decision != deny || r.Check.Source != "sandbox_check" ||
		r.Check.PathDiagnostics.GetRealpathResolved() != w.Environment.Dir {
		t.Errorf("a directory: %v", r)
	}
	if err := os.Symlink(".", w.Environment.Dir+"/link"); err != nil {
		t.Fatal(err)
	}
	for _, r := range []*runnerv1.StepResult{w.try("b", "file", "create", "new"), w.try("c", "sysctl", "read", "hw.ncpu"), w.try("d", "file", "unlink", "link")} {
		if r.Check.Source != "model" || r.Check.Decision != allow {
			t.Errorf("what sandbox_check cannot predict: %v", r)
		}
	}

	w = newWitness(t, "(version 1) (car 1)")
	if r := w.try("a", "mach_lookup", "bootstrap_look_up", "x"); r.Model != nil || r.Check.Decision != deny || w.Fault() == nil {
		t.Errorf("with no model: %v", r)
	}
	if r := w.try("b", "file", "create", "new"); r.Model != nil || r.Check.Rc != -1 {
		t.Errorf("with neither: %v", r)
	}
}

func TestLogEventsFindTheirSteps(t *testing.T) {
	w := newWitness(t, "(version 1) (deny default)")
	w.logProgram = w.Environment.Dir + "/log"
	if err := os.WriteFile(w.logProgram, []byte(`#!/bin/sh
printf '{"eventMessage":"Sandbox: r%s"}\n' '(7) deny(1) file-read-data /a' '(41) deny(1) file-read-data /a' \
	'(42) deny(1) file-write-data /a' '(42) deny(1) file-read-data /ab' '(42) deny(1) file-read-data /a' \
	'(42) deny(1) network-outbound remote:*:8443' '(42) deny(1) network-outbound remote:*:443'
`), 0o700); err != nil {
		t.Fatal(err)
	}
	steps := []*runnerv1.StepResult{
		w.try("absent", "file", "open_read", "/a"), w.try("read", "file", "open_read", "/a"), w.try("net", "network", "tcp_connect", "127.0.0.1:443"),
	}
	steps[0].Control.Ok = false
	events, status := w.collectLog(t.Context(), steps)
	var got []string
	for _, event := range events {
		got = append(got, event.StepId)
	}
	if status != "captured" || !slices.Equal(got, []string{"", "", "", "read", "", "net"}) {
		t.Errorf("got %s, %q", status, got)
	}
}
