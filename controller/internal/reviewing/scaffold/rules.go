package scaffold

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// preferred are the operations that best stand for a wildcard above them.
var preferred = []string{"file-read-data", "file-write-data", "network-outbound", "process-fork", "mach-lookup", "sysctl-read"}

func (p *plan) inSBPLOperations() bool { return p.Format.Operation == nil }

// addSteps gives each rule that was written its steps, or else a note.
func (p *plan) addSteps() {
	// SBPL's names come first in any format that knows them, as they lead to real attempts.
	likeliest, others := p.operations(preferred...), p.operations(sbpl.Operations()...)
	var missed []*policy.Rule
	for _, rule := range p.Model.Rules() {
		if rule.Pos.Line == 0 || sbpl.IsStandIn(rule.Pos.File) {
			continue
		}
		var own []format.Operation
		if p.inSBPLOperations() {
			own = p.operations(string(rule.Operation))
		}
		if !p.addStepsFor(rule, slices.Concat(likeliest, own, others)) {
			missed = append(missed, rule)
		}
	}
	for _, rule := range missed {
		// A line of another format may make many rules, such as a denial for each promise
		// that is left out. It is enough that the line has a step.
		lineHasStep := slices.ContainsFunc(p.steps, func(s step) bool { return s.Rule.Pos == rule.Pos })
		if !p.inSBPLOperations() && (lineHasStep || p.addStepsFor(rule, p.operations(string(rule.Operation)))) {
			continue
		}
		p.notes = append(p.notes, "No step was found that this decides for "+string(rule.Operation)+": "+cite(rule))
	}
}

// operations returns those of the names that the policy's format can be asked about.
func (p *plan) operations(names ...string) (known []format.Operation) {
	for _, name := range names {
		if op, err := p.Operation(name); err == nil {
			known = append(known, op)
		}
	}
	return known
}

// governs reports whether a rule names something that op needs, or a wildcard above it.
func (p *plan) governs(rule *policy.Rule, op format.Operation) bool {
	for _, need := range op.Needs {
		for ok := true; ok; need, ok = p.Model.Parent(need) {
			if need == rule.Operation {
				return true
			}
		}
	}
	return false
}

// addStepsFor uses the first of the operations that the rule can be seen to decide.
func (p *plan) addStepsFor(rule *policy.Rule, operations []format.Operation) bool {
	for _, op := range operations {
		if !p.governs(rule, op) {
			continue
		}
		if _, ok := p.asked[op.Name]; !ok {
			p.asked[op.Name] = p.candidates(op, p.examples(op))
		}
		// The search among all the rules may have run out of budget before it came to this one.
		if p.addBothSides(rule, p.asked[op.Name]) || p.addBothSides(rule, p.candidates(op, p.classes(op, rule))) {
			return true
		}
	}
	return false
}

// addBothSides adds a step that the rule decides, and the nearest with the other verdict.
func (p *plan) addBothSides(rule *policy.Rule, candidates []candidate) bool {
	inside, found := p.best(candidates, func(c candidate) bool { return c.Rule == rule }, "")
	if !found {
		return false
	}
	p.add(inside, cite(rule))
	opposite := func(c candidate) bool { return c.Verdict != rule.Verdict && c.Question.Kind == inside.Question.Kind }
	if outside, found := p.best(candidates, opposite, inside.Question.Target); found && rule.Filter != nil {
		p.add(outside, "Just outside "+cite(rule))
	}
	return true
}

// best prefers the candidate whose target shares the longest start with near. Among equals it prefers
// one that is really tried, then one on a fixture, then one on a regular file.
func (p *plan) best(candidates []candidate, wanted func(candidate) bool, near string) (best candidate, found bool) {
	point := map[bool]int{true: 1}
	var most []int
	for _, c := range candidates {
		target := c.Question.Target
		if !wanted(c) || !p.fixtures.fits(target, c.Subject.Vnode) {
			continue
		}
		shared := 0
		for shared < min(len(near), len(target)) && near[shared] == target[shared] {
			shared++
		}
		score := []int{shared, point[c.probe != nil], point[inWork(target)], point[c.Subject.Vnode == policy.RegularFile]}
		if slices.Compare(score, most) > 0 {
			best, most, found = c, score, true
		}
	}
	return best, found
}
