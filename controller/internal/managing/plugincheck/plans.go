package plugincheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// The paths of the fixtures, and one that no fixture makes.
const (
	file    = "${WORK}/parent/file"
	guarded = "${WORK}/guarded/file"
	dir     = "${WORK}/dir"
	link    = "${WORK}/link"
	absent  = "${WORK}/absent"
)

// sample returns an attempt of a built-in probe that succeeds on the fixtures when
// nothing is denied, or nil if the suite can supply no target for it.
func sample(p *probe.Probe, system string) *runnerv1.Attempt {
	attempt := &runnerv1.Attempt{Kind: p.Kind, Action: p.Action}
	switch p.Target {
	case probe.None:
	case probe.SocketType, probe.Process:
		attempt.Target = p.Target.Syntax().Choices[0]
	case probe.Path, probe.SocketPath:
		attempt.Target = samplePath(p)
	case probe.Address:
		attempt.Target = "127.0.0.1:0"
		if network, isRemote := strings.CutPrefix(p.Filter, "remote_"); isRemote {
			attempt.Target = "${" + network + "}"
		}
	case probe.Program, probe.Command:
		attempt.Target, attempt.Args = "/bin/sh", []string{"-c", ":"}
	case probe.SysctlName:
		attempt.Target = "kern.ostype"
		if system == "linux" {
			attempt.Target = "kernel.ostype"
		}
	default:
		return nil
	}
	switch p.To {
	case probe.SecondPath:
		attempt.To = absent
	case probe.Mode:
		attempt.To = "600"
	}
	return attempt
}

func samplePath(p *probe.Probe) string {
	switch {
	case p.Creates == probe.FollowedTarget, p.Creates == probe.TargetEntry:
		return absent
	case p.Vnode == policy.Directory:
		return dir
	case p.Vnode == policy.SocketFile:
		return "${unix}"
	}
	return file
}

// unheardOf is an attempt that no runner has.
func unheardOf() *runnerv1.Attempt {
	return &runnerv1.Attempt{Kind: "conformance", Action: "unheard_of", Target: file}
}

// plan makes a listener only for an attempt that names it, so that a runner with
// no network attempts needs none.
func plan(under *runnerv1.Policy, attempts ...*runnerv1.Attempt) *specimens.Specimen {
	fixtures := &runnerv1.Fixtures{
		Dirs:     []string{dir},
		Files:    []*runnerv1.FileFixture{{Path: file, Content: []byte("x")}, {Path: guarded, Content: []byte("x")}},
		Symlinks: []*runnerv1.SymlinkFixture{{Path: link, Target: file}},
	}
	for _, network := range []string{"tcp", "udp", "unix"} {
		if slices.ContainsFunc(attempts, func(a *runnerv1.Attempt) bool { return a.Target == "${"+network+"}" }) {
			fixtures.Listeners = append(fixtures.Listeners, &runnerv1.ListenerFixture{Name: network, Network: network})
		}
	}
	specimen := &specimens.Specimen{ID: "conform", Policy: under, Fixtures: fixtures}
	for i, attempt := range attempts {
		id := fmt.Sprintf("step-%d", i+1)
		specimen.Steps = append(specimen.Steps, specimens.Step{Step: &runnerv1.Step{Id: id, Attempt: attempt}})
	}
	return specimen
}

func (s *suite) declares(kind, action string) bool {
	return slices.ContainsFunc(s.runner.Self.GetAttempts(), func(declared *runnerv1.AttemptKind) bool {
		return declared.GetKind() == kind && declared.GetAction() == action
	})
}

// harmlessAttempts returns, for each path, a declared attempt that needs it to exist and changes nothing.
func (s *suite) harmlessAttempts(paths ...string) (attempts []*runnerv1.Attempt, err error) {
	actions := []string{"open_read", "stat", "access", "open_write"}
	i := slices.IndexFunc(actions, func(action string) bool { return s.declares("file", action) })
	if i < 0 {
		return nil, skip("the runner declares none of " + strings.Join(actions, ", "))
	}
	for _, path := range paths {
		attempts = append(attempts, &runnerv1.Attempt{Kind: "file", Action: actions[i], Target: path})
	}
	return attempts, nil
}

// anyAttempts returns n attempts, for a check that any will serve.
func (s *suite) anyAttempts(n int) []*runnerv1.Attempt {
	attempts, err := s.harmlessAttempts(file)
	if err != nil {
		attempts = []*runnerv1.Attempt{unheardOf()}
	}
	return slices.Repeat(attempts, n)
}
