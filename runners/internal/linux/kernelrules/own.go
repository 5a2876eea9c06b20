//go:build linux

package kernelrules

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// followOwnFiles has the broker make every terminal and file, if a rule on files asks who made one.
func (f *Rules) followOwnFiles() {
	for action := policy.Lookup; action <= policy.Interpreter; action++ {
		if f.limits(action) && slices.ContainsFunc(f.policy.Reachable(action), (*policy.Rule).TestsOwn) {
			for _, c := range callsOf(calls.Open) {
				if c.Flags == 0 {
					f.Filter.Add(c.Number, trap)
				} else {
					f.Filter.Add(c.Number, trap, seccomp.AnyOf(c.Flags.Index(), unix.O_ACCMODE|calls.Creating))
				}
			}
			return
		}
	}
}

// listOwnGaps says what kernel mode loses of a policy, as it takes nothing for the sandbox's own.
func (f *Rules) listOwnGaps(written *policy.Policy) {
	const reason = "only the broker knows what the sandbox itself made, so "
	list := func(gaps []Gap, rule *policy.Rule, loss string) []Gap {
		if slices.ContainsFunc(gaps, func(g Gap) bool { return g.Operation == rule.Operation && g.Reason == reason+loss }) {
			return gaps
		}
		return append(gaps, Gap{Operation: rule.Operation, Reason: reason + loss})
	}
	for _, rule := range written.Rules() {
		for _, leaf := range policy.Leaves(rule.Filter) {
			if _, isOwn := leaf.Filter.(policy.Own); !isOwn {
				continue
			}
			if opens := (rule.Verdict == policy.Allow) != leaf.Negated; opens {
				f.Stricter = list(f.Stricter, rule, "that is refused like anyone else's")
			} else {
				f.Looser = list(f.Looser, rule, "that cannot be singled out")
			}
		}
	}
}
