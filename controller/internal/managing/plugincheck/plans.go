package plugincheck

import (
	"fmt"
	"slices"
	"strings"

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

// samples holds, for each attempt that the suite knows, one that succeeds on the
// fixtures when nothing is denied.
func samples(system string) []*runnerv1.Attempt {
	sysctl := "kern.ostype"
	if system == "linux" {
		sysctl = "kernel.ostype"
	}
	return []*runnerv1.Attempt{
		{Kind: "file", Action: "open_read", Target: file},
		{Kind: "file", Action: "open_write", Target: file},
		{Kind: "file", Action: "create", Target: absent},
		{Kind: "file", Action: "unlink", Target: file},
		{Kind: "file", Action: "access", Target: file},
		{Kind: "file", Action: "stat", Target: file},
		{Kind: "file", Action: "readdir", Target: dir},
		{Kind: "file", Action: "mkdir", Target: absent},
		{Kind: "file", Action: "rmdir", Target: dir},
		{Kind: "file", Action: "rename", Target: file, To: absent},
		{Kind: "file", Action: "symlink", Target: file, To: absent},
		{Kind: "file", Action: "link", Target: file, To: absent},
		{Kind: "file", Action: "chmod", Target: file, To: "600"},
		{Kind: "file", Action: "truncate", Target: file},
		{Kind: "network", Action: "socket", Target: "tcp"},
		{Kind: "network", Action: "tcp_connect", Target: "${tcp}"},
		{Kind: "network", Action: "tcp_bind", Target: "127.0.0.1:0"},
		{Kind: "network", Action: "tcp_listen", Target: "127.0.0.1:0"},
		{Kind: "network", Action: "udp_send", Target: "${udp}"},
		{Kind: "network", Action: "unix_connect", Target: "${unix}"},
		{Kind: "network", Action: "unix_bind", Target: absent},
		{Kind: "exec", Action: "spawn", Target: "/bin/sh", Args: []string{"-c", ":"}},
		{Kind: "process", Action: "fork"},
		{Kind: "process", Action: "signal", Target: "self"},
		{Kind: "memory", Action: "map_exec"},
		{Kind: "sysctl", Action: "read", Target: sysctl},
	}
}

// unheardOf is an attempt that no runner has.
func unheardOf() *runnerv1.Attempt {
	return &runnerv1.Attempt{Kind: "conformance", Action: "unheard_of", Target: file}
}

// plan makes a listener only for an attempt that names it, so that a runner with
// no network attempts needs none.
func plan(policy *runnerv1.Policy, attempts ...*runnerv1.Attempt) *specimens.Specimen {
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
	specimen := &specimens.Specimen{ID: "conform", Policy: policy, Fixtures: fixtures}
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
