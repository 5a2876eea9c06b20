//go:build linux

// Package kernelrules turns a policy into what the kernel enforces by itself: a
// Landlock ruleset and a seccomp filter. For what they handle, the kernel rules
// never grant more than the policy does; where they grant less, or cannot handle
// something, they say so.
package kernelrules

import (
	"fmt"
	"os"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// A Gap is a way in which the kernel rules differ from the policy.
type Gap struct {
	Actions   []policy.Action
	Operation policy.Operation
	Reason    string
}

// Rules are a plan; nothing is enforced until their parts are applied.
type Rules struct {
	Filter seccomp.Filter
	// Stricter is where the kernel rules refuse what the policy allows, and Looser
	// where they allow what the policy denies.
	Stricter, Looser []Gap

	policy              *policy.Policy
	abi                 landlock.ABI
	brokered, observing bool
	// pledged is set when promises confine the process, whatever the policy does.
	pledged  bool
	coverage [policy.ActionCount]policy.Coverage

	files     landlock.Access
	grants    map[string]grant
	ports     landlock.NetAccess
	openPorts map[int]landlock.NetAccess
	scopes    landlock.Scope
	// limitsPrograms is set if the broker must check what each execve has loaded.
	limitsPrograms bool
	// canLink is set unless the filter refuses hard links.
	canLink bool
}

type grant struct {
	access landlock.Access
	vnode  policy.Vnode
}

func newRules(p *policy.Policy, abi landlock.ABI) *Rules {
	f := &Rules{policy: p, abi: abi, grants: map[string]grant{}, openPorts: map[int]landlock.NetAccess{}}
	for action := range policy.ActionCount {
		f.coverage[action] = p.Covers(action)
	}
	if slices.ContainsFunc(p.Reachable(policy.Exec), func(rule *policy.Rule) bool { return rule.Modifiers.NoSandbox }) {
		f.Stricter = append(f.Stricter, Gap{Operation: "process-exec*", Reason: "Linux cannot lift a sandbox, so no-sandbox has no effect"})
	}
	return f
}

// limits reports whether the policy ever refuses one of the actions.
func (f *Rules) limits(actions ...policy.Action) bool {
	return slices.ContainsFunc(actions, func(a policy.Action) bool { return f.coverage[a] != policy.Always })
}

func allows(p *policy.Policy, action policy.Action, subject policy.Subject) bool {
	return p.Judge(action, &subject).Verdict == policy.Allow
}

// confines reports whether the policy refuses anything that the side doors lead
// to. Every SBPL profile refuses set-id bits, which the filter alone can hold.
func (f *Rules) confines() bool {
	for action := range policy.ActionCount {
		heldByFilter := action == policy.SetID && f.coverage[action] == policy.Never
		if f.limits(action) && action != policy.MachLookup && !heldByFilter {
			return true
		}
	}
	return f.pledged
}

// stricter records a gap, unless the policy allows none of it anyway.
func (f *Rules) stricter(reason string, actions ...policy.Action) {
	if slices.ContainsFunc(actions, func(a policy.Action) bool { return f.coverage[a] != policy.Never }) {
		f.Stricter = f.withGap(f.Stricter, reason, actions)
	}
}

func (f *Rules) looser(reason string, actions ...policy.Action) {
	f.Looser = f.withGap(f.Looser, reason, actions)
}

// withGap keeps one reason for each action, which is enough to act on.
func (f *Rules) withGap(gaps []Gap, reason string, actions []policy.Action) []Gap {
	if slices.ContainsFunc(gaps, func(g Gap) bool { return slices.Equal(g.Actions, actions) }) {
		return gaps
	}
	operation := policy.Operation("socket")
	needs := f.policy.Needs(actions[0])
	if len(needs) == 0 && actions[0] == policy.Interpreter {
		needs = f.policy.Needs(policy.Exec)
	}
	if len(needs) > 0 {
		operation = needs[len(needs)-1]
	}
	return append(gaps, Gap{Actions: actions, Operation: operation, Reason: reason})
}

// Ruleset builds the Landlock half. It is nil if the policy confines nothing.
func (f *Rules) Ruleset() (*os.File, error) {
	if !f.confines() {
		return nil, nil
	}
	// Any ruleset keeps ptrace and /proc from reaching outside the sandbox, but
	// it must handle something. Block devices are what programs miss least.
	handled, root := f.files|landlock.Refer, landlock.Refer
	if f.files == 0 && f.abi < landlock.HasRefer {
		handled, root = landlock.MakeDevice, landlock.MakeDevice
	}
	ruleset, err := landlock.New(f.abi.Supported(handled), f.ports, f.scopes)
	if err != nil {
		return nil, err
	}
	if err := f.fill(ruleset, root); err != nil {
		ruleset.File.Close()
		return nil, err
	}
	return ruleset.File, nil
}

func (f *Rules) fill(ruleset landlock.Ruleset, root landlock.Access) error {
	if root = f.abi.Supported(root); root != 0 {
		if err := ruleset.GrantPath("/", root); err != nil {
			return fmt.Errorf("landlock: granting /: %w", err)
		}
	}
	for path, g := range f.grants {
		access := f.abi.Supported(g.access)
		if access == 0 {
			continue
		}
		// A path that went away since the walk loses its own grant and no other.
		if err := ruleset.GrantPath(path, access); err != nil && !os.IsNotExist(err) {
			f.Stricter = append(f.Stricter, Gap{Operation: "file*", Reason: fmt.Sprintf("%s cannot be granted: %v", path, err)})
		}
	}
	for port, access := range f.openPorts {
		if err := ruleset.GrantPort(uint16(port), access); err != nil {
			return fmt.Errorf("landlock: granting port %d: %w", port, err)
		}
	}
	return nil
}
