package scaffold

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// budget bounds the search for one operation's examples.
const budget = 20_000

// preferred are the operations that best stand for a wildcard above them.
var preferred = []string{"file-read-data", "file-write-data", "network-outbound", "process-fork", "mach-lookup", "sysctl-read"}

func (p *plan) probeProfile() {
	known := map[policy.Operation][]probe{}
	for _, rule := range p.Model.Rules() {
		if rule.Pos.Line == 0 || sbpl.IsStandIn(rule.Pos.File) {
			continue
		}
		probed := slices.ContainsFunc(p.members(rule.Operation), func(op policy.Operation) bool {
			if _, ok := known[op]; !ok {
				known[op] = p.variations(op, p.examples(op))
			}
			return p.straddle(rule, known[op]) || p.straddle(rule, p.variations(op, alone(rule)))
		})
		if !probed {
			p.notes = append(p.notes, "No step was found that this decides for "+string(rule.Operation)+": "+cite(rule))
		}
	}
}

// members returns the operations that a rule on wildcard may decide.
func (p *plan) members(wildcard policy.Operation) (members []policy.Operation) {
	for _, name := range slices.Concat(preferred, []string{string(wildcard)}, sbpl.Operations()) {
		if p.governs(wildcard, policy.Operation(name)) {
			members = append(members, policy.Operation(name))
		}
	}
	return members
}

func (p *plan) governs(wildcard, op policy.Operation) bool {
	for ok := true; ok; op, ok = p.Model.Parent(op) {
		if op == wildcard {
			return true
		}
	}
	return false
}

// straddle adds a probe that the rule decides, and the nearest with the other verdict.
func (p *plan) straddle(rule *policy.Rule, candidates []probe) bool {
	inside, found := p.best(candidates, func(c probe) bool { return c.decision.Rule == rule }, "")
	if !found {
		return false
	}
	p.add(inside, cite(rule))
	opposite := func(c probe) bool { return c.decision.Verdict != rule.Verdict && c.kind == inside.kind }
	if outside, found := p.best(candidates, opposite, inside.value); found && rule.Filter != nil {
		p.add(outside, "Just outside "+cite(rule))
	}
	return true
}

// best prefers a probe that is near, then one that is really tried, on a fixture, on a file.
func (p *plan) best(candidates []probe, wanted func(probe) bool, near string) (best probe, found bool) {
	var most []int
	for _, c := range candidates {
		if !wanted(c) || !p.fixtures.fits(c.value, c.vnode) {
			continue
		}
		shared := 0
		for shared < min(len(near), len(c.value)) && near[shared] == c.value[shared] {
			shared++
		}
		score := []int{shared}
		for _, good := range []bool{c.action != "", inWork(c.value), c.vnode == policy.RegularFile} {
			if score = append(score, 0); good {
				score[len(score)-1] = 1
			}
		}
		if slices.Compare(score, most) > 0 {
			best, most, found = c, score, true
		}
	}
	return best, found
}
