package adapter

import (
	"context"
	"net"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// attemptable looks for a harmless attempt that breaks a claim, and returns it with its own
// counterexample. If there is none, it returns nil and the one that it was given.
func (m *model) attemptable(ctx context.Context, claim review.Claim, broken review.Proof) (*runnerv1.Attempt, review.Proof) {
	for _, attempt := range m.harmlessAttempts(ctx, claim, broken) {
		needs := m.needsOf(attempt)
		// An attempt that the policy denies for some other need would show nothing.
		if decision, _ := m.decide(needs); decision.Verdict != policy.Allow {
			continue
		}
		for _, need := range needs {
			operation := review.OperationOf(need.Action)
			if !need.Incidental && slices.Contains(broken.Operations, operation) && claim.IsAbout(m.Model, &need.Subject) {
				broken.Decision, broken.Subject = m.Model.Judge(need.Action, &need.Subject), need.Subject
				broken.Operation = operation
				return attempt, broken
			}
		}
	}
	return nil, broken
}

// harmlessAttempts lists attempts that change no file of the user's, run no program but
// true(1), and reach only a listener of our own, which lasts as long as the context.
func (m *model) harmlessAttempts(ctx context.Context, claim review.Claim, broken review.Proof) (attempts []*runnerv1.Attempt) {
	add := func(target string, actions ...string) {
		for _, action := range actions {
			attempts = append(attempts, &runnerv1.Attempt{Kind: probe.Find(action).Kind, Action: action, Target: target})
		}
	}
	places := slices.Concat([]string{m.workDir}, claim.Under, []string{os.TempDir()})
	if found := broken.Subject.Path; path.IsAbs(found) {
		places = append(places, path.Join(m.workDir, path.Base(found)), found)
	}
	// No program gives this name a meaning, as it might the name that the solver found.
	const newName = "sandwitness-counterexample"
	for _, place := range places {
		file := m.Resolve(place, true)
		if isKernelsOwn(file.Path) {
			continue
		}
		ours, fresh := policy.Within(file.Path, m.workDir), path.Join(file.Path, newName)
		switch {
		case file.Vnode == policy.Directory:
			if m.canCreate(fresh) {
				add(fresh, "create", "mkdir")
			}
			add(file.Path, "readdir", "stat")
		case file.Vnode == policy.RegularFile:
			if ours {
				add(file.Path, "open_write")
			}
			add(file.Path, "open_read", "stat")
		case ours && m.canCreate(file.Path):
			add(file.Path, "create", "mkdir")
		}
	}
	if slices.Contains(broken.Operations, "network-outbound") {
		if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err == nil {
			context.AfterFunc(ctx, func() { listener.Close() })
			add(listener.Addr().String(), "tcp_connect")
		}
	}
	add("127.0.0.1:0", "tcp_bind", "tcp_listen")
	add("", "fork")
	add("self", "signal")
	if m.Resolve("/usr/bin/true", true).Exists {
		add("/usr/bin/true", "spawn")
	}
	return attempts
}

// canCreate reports whether a name is free, in a folder that this user may write to.
func (m *model) canCreate(name string) bool {
	file := m.Resolve(name, false)
	return !file.Exists && file.Err == nil && unix.Access(path.Dir(name), unix.W_OK|unix.X_OK) == nil
}

// isKernelsOwn reports whether a path is where merely opening or making a file may do something.
func isKernelsOwn(name string) bool {
	return policy.Within(name, "/dev") || policy.Within(name, "/proc") || policy.Within(name, "/sys")
}
