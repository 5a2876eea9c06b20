package adapter

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// needsOf returns what an attempt needs with the files as they stand, or nil for a plugin's probe.
func (m *model) needsOf(a *runnerv1.Attempt) []probe.Need {
	attempt := probe.Attempt{Kind: a.GetKind(), Action: a.GetAction(), Target: a.GetTarget(), To: a.GetTo()}
	linux, kernelMode := m.Environment.OS == "linux", m.stricter != nil
	needs := probe.Needs(attempt, probe.View{
		Resolve: func(name string, follow bool) policy.Resolution { return m.Resolve(m.respell(name), follow) }, HasACLs: hasACLs,
		Mode:        func(file string) uint32 { return modeOf(m.onThisSystem(file)) },
		Interpreter: func(file string) string { return host.InterpreterOf(m.onThisSystem(file)) },
		HasAddress:  m.Environment.HasAddress,

		Linux: linux, Broker: linux && !kernelMode, Sysctls: len(m.policy.Needs(policy.ReadSysctl)) > 0,
	})
	if m.Pledge != nil && m.Environment.OS == "openbsd" {
		// Its chmod drops a set-id bit and succeeds. Its unveil checks only the letters
		// that a call needs, so a script's interpreter may be hidden.
		needs = slices.DeleteFunc(needs, func(n probe.Need) bool { return n.Action == policy.SetID || n.Action == policy.Lookup })
	}
	return needs
}

// onThisSystem returns where a fixture really is, given its path on the system that is asked about.
func (m *model) onThisSystem(file string) string {
	if there := m.Environment.Work; policy.Within(file, there) {
		return m.workDir + file[len(there):]
	}
	return file
}

// modeOf is zero for a file that cannot be examined.
func modeOf(file string) uint32 {
	var st unix.Stat_t
	_ = unix.Lstat(file, &st)
	return uint32(st.Mode) & 0o7777 //nolint:unconvert,nolintlint // Mode has 16 bits on macOS
}
