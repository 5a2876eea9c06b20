package scaffold

import (
	"cmp"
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
	// probe really tries it. Without one, the step is a sandbox_check.
	probe *probe.Probe
}

// listener is the name of the one loopback listener, whose port is not known
// before a run. listenerAddress stands for it.
const (
	listener        = "loopback"
	listenerAddress = "127.0.0.1:49157"
)

// ask answers a question as a run will. It fails if that cannot be known beforehand.
func (p *plan) ask(op format.Operation, kind, target string) (candidate, bool) {
	if kind == "path" && !sameInEveryRun(target) {
		return candidate{}, false
	}
	withFixtures := *p.Policy
	withFixtures.Environment.Lookup = p.lookupWith(target)
	answer, err := withFixtures.Ask(policy.Question{Operation: string(op.Name), Kind: kind, Target: target})
	if err != nil || answer.Verdict == policy.Unknown || answer.Exception != nil {
		return candidate{}, false
	}
	if file := answer.Resolution; file != nil {
		// Links under /proc lead somewhere else for each process.
		if file.Err != nil || slices.ContainsFunc(file.Links, func(l policy.Link) bool { return policy.Within(l.Path, "/proc") }) {
			return candidate{}, false
		}
		answer.Question.Target = file.Path
	}
	c := candidate{answer, probe.Trying(op.Like, kind, answer.Subject.Vnode)}
	if c.probe != nil && (!p.harmless(c) || !p.showsRule(c)) {
		c.probe = nil
	}
	return c, printable(answer.Question.Target)
}

// sameInEveryRun is false for a relative path, and for one near work that is not a fixture's.
func sameInEveryRun(name string) bool {
	if inWork(name) {
		return name == path.Clean(name)
	}
	return path.IsAbs(name) && !strings.HasPrefix(strings.ToLower(name), path.Dir(work))
}

// lookupWith sees the files as they will be once target, if it is under work, is a fixture.
func (p *plan) lookupWith(target string) policy.PathLookup {
	if !inWork(target) {
		return p.Environment.Lookup
	}
	return func(name string) (policy.Vnode, string, error) {
		if name == target {
			return cmp.Or(p.fixtures[name], policy.RegularFile), "", nil
		}
		return policy.Directory, "", nil
	}
}

// harmless reports whether a candidate's probe may be really tried. It may connect only to our
// own listener, write only to a fixture, and make or remove nothing.
func (p *plan) harmless(c candidate) bool {
	target, vnode := c.Question.Target, c.Subject.Vnode
	switch c.probe.Target {
	case probe.None, probe.Process:
		return true
	case probe.Address:
		return c.Question.Kind == "remote_tcp" && target == listenerAddress
	case probe.Path:
		if c.probe.Path != probe.FollowedTarget || c.probe.Creates != probe.Nowhere || vnode != cmp.Or(c.probe.Vnode, policy.RegularFile) {
			return false
		}
		onlyReads := c.probe.Asks[0] == policy.Read || c.probe.Asks[0] == policy.Stat
		return inWork(target) || onlyReads && p.Environment.OS == host.OS() && public(target)
	}
	return false
}

// showsRule reports whether an attempt would end as the candidate's rule says, and because of it.
func (p *plan) showsRule(c candidate) bool {
	// A profile's send-signal may stop the worker. A pledge's signal is its ordinary denial.
	if c.Rule.Modifiers.Signal != "" && p.inSBPLOperations() {
		return false
	}
	attempt := p.Model.Judge(c.probe.Asks[0], &c.Subject)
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
