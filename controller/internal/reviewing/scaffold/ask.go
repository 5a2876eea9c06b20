package scaffold

import (
	"cmp"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/probe"
)

// A candidate is a question that may become a step, with the model's answer.
type candidate struct {
	*format.Answer
	// like is the SBPL operation that takes the same kind of target.
	like policy.Operation
}

// A target is what a question is about: a filter's kind, and a value of that kind.
type target struct{ kind, value string }

// ask answers a question as a run will. It fails if that cannot be known beforehand, or if
// no real call would ask it.
func (p *plan) ask(op format.Operation, t target) (candidate, bool) {
	if t.kind == "path" && !sameInEveryRun(t.value) || !op.Like.Takes(t.kind) {
		return candidate{}, false
	}
	withFixtures := *p.Policy
	withFixtures.Environment.Lookup = p.lookupWith(op, t.value)
	answer, err := withFixtures.Ask(policy.Question{Operation: string(op.Name), Kind: t.kind, Target: t.value})
	if err != nil || answer.Exception != nil || answer.Verdict == policy.Unknown && !p.modelAnswers() {
		return candidate{}, false
	}
	if file := answer.Resolution; file != nil {
		if !resolvesAlike(file) {
			return candidate{}, false
		}
		answer.Question.Target = file.Path
	}
	return candidate{Answer: answer, like: op.Like}, printable(answer.Question.Target)
}

// modelAnswers reports whether the model will answer a sandbox_check, so that a step may
// expect "unknown". A Mac answers for itself, and always knows.
func (p *plan) modelAnswers() bool { return host.OS() != "macos" || p.Environment.OS != "macos" }

// resolvesAlike reports whether a path leads to the same place for every process and user.
func resolvesAlike(file *policy.Resolution) bool {
	if file.Err != nil && !errors.Is(file.Err, policy.ErrNotDirectory) {
		return false
	}
	return !slices.ContainsFunc(file.Links, func(l policy.Link) bool { return policy.Within(l.Path, "/proc") })
}

// probeFor returns the probe that really tries a candidate, or nil if it must stay a sandbox_check.
func (p *plan) probeFor(c candidate) *probe.Probe {
	trying := probe.Trying(c.like, c.Question.Kind, c.Subject.Vnode)
	if trying == nil || c.Verdict == policy.Unknown || !p.harmless(c, trying) || !p.showsRule(c, trying) {
		return nil
	}
	return trying
}

// sameInEveryRun is false for a relative path, and for one near work that is not a fixture's.
func sameInEveryRun(name string) bool {
	if inWork(name) {
		return name == path.Clean(name)
	}
	return path.IsAbs(name) && !strings.HasPrefix(strings.ToLower(name), path.Dir(work))
}

// lookupWith sees the files as they will be once target, if it is under work, is a fixture.
func (p *plan) lookupWith(op format.Operation, target string) policy.PathLookup {
	if !inWork(target) {
		return p.Environment.Lookup
	}
	vnode := policy.RegularFile
	if op.Like == "network-outbound" && len(target) <= len(work)+longestSocketName {
		vnode = policy.SocketFile
	}
	return func(name string) (policy.Vnode, string, error) {
		if name == target {
			return cmp.Or(p.fixtures[name], vnode), "", nil
		}
		return cmp.Or(p.fixtures[name], policy.Directory), "", nil
	}
}

// harmless reports whether a candidate may be really tried. It may connect only to our own
// listeners, bind only a free loopback port, write only to a fixture, and make or remove nothing.
func (p *plan) harmless(c candidate, trying *probe.Probe) bool {
	target, vnode := c.Question.Target, c.Subject.Vnode
	switch trying.Target {
	case probe.None, probe.Process:
		return true
	case probe.Address:
		if c.Subject.HostName() != "" {
			return p.canStandIn(c.Subject.Socket, trying)
		}
		if c.Subject.Socket.Remote.IsValid() {
			return target == p.listenerAddress()
		}
		return target == freePort
	case probe.SocketPath:
		return trying.Creates == probe.Nowhere && inWork(target) && c.Resolution.Vnode == policy.SocketFile
	case probe.Path:
		if trying.Path != probe.FollowedTarget || trying.Creates != probe.Nowhere || vnode != cmp.Or(trying.Vnode, policy.RegularFile) {
			return false
		}
		onlyReads := trying.Asks[0] == policy.Read || trying.Asks[0] == policy.Stat
		return inWork(target) || onlyReads && p.Environment.OS == host.OS() && public(target)
	}
	return false
}

// showsRule reports whether an attempt would end as the candidate's rule says, and because of it.
func (p *plan) showsRule(c candidate, trying *probe.Probe) bool {
	// A profile's send-signal may stop the worker. A pledge's signal is its ordinary denial.
	if c.Rule.Modifiers.Signal != "" && p.inSBPLOperations() {
		return false
	}
	// An attempt that something else denies too would still fail once the rule is widened.
	last := len(trying.Asks) - 1
	for _, first := range trying.Asks[:last] {
		if p.Model.Judge(first, &c.Subject).Verdict != policy.Allow {
			return false
		}
	}
	attempt := p.Model.Judge(trying.Asks[last], &c.Subject)
	return attempt.Rule == c.Rule || attempt.Verdict == policy.Allow && c.Verdict == policy.Allow
}

// public reports whether anyone may read a file, and opening it does nothing.
func public(name string) bool {
	if top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/"); slices.Contains([]string{"dev", "proc", "sys"}, top) {
		return false
	}
	for needed := os.FileMode(0o004); ; name, needed = path.Dir(name), 0o001 {
		if info, err := os.Stat(name); err != nil || info.Mode()&needed == 0 {
			return false
		} else if name == "/" {
			return true
		}
	}
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}
