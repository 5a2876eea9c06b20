package starter

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// budget bounds the search for one operation's examples.
const budget = 100_000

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
				known[op] = p.candidates(op)
			}
			return p.straddle(rule, known[op])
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

// named returns the paths and names that a filter spells out.
func named(filter policy.Filter) (subjects []policy.Subject) {
	var parts []policy.Filter
	switch f := filter.(type) {
	case policy.Any:
		parts = f
	case policy.All:
		parts = f
	case policy.Text:
		if f.Key != policy.PathKey {
			return []policy.Subject{{NameKind: f.Key, Name: f.Value}}
		} else if f.Match == policy.Subpath && inWork(f.Value) {
			return []policy.Subject{{Path: f.Value + "/file"}, {Path: f.Value}}
		}
		return []policy.Subject{{Path: f.Value}}
	}
	for _, part := range parts {
		subjects = append(subjects, named(part)...)
	}
	return subjects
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

// candidates returns the model's examples, and variations that read better or can be tried.
func (p *plan) candidates(op policy.Operation) (probes []probe) {
	examples, _ := p.Model.Examples(op, budget) // A rule that is missed gets a note.
	ask := func(kind, value string) {
		if c, ok := p.ask(op, kind, value); ok {
			probes = append(probes, c)
		}
	}
	// What the rules spell out reads best, and is found whatever the budget.
	var spelled []policy.Subject
	for _, rule := range p.Model.Rules() {
		if p.governs(rule.Operation, op) {
			spelled = append(spelled, named(rule.Filter)...)
		}
	}
	if op == "network-outbound" {
		ask("remote_tcp", listenerAddress)
	}
	if strings.HasPrefix(string(op), "file") {
		for _, root := range append(slices.Clone(p.roots), work) {
			ask("path", root+"/file")
		}
	}
	for _, example := range slices.Concat(spelled, examples) {
		kind, value := example.Describe()
		ask(kind, value)
		if kind != "path" || value == "/" {
			continue
		}
		ask(kind, value+"-other")
		if inWork(value) {
			ask(kind, value+"/file")
		}
	}
	// An unanchored regex matches among the fixtures too, where it can be really tried.
	for _, example := range examples {
		for _, root := range p.roots {
			if example.Path != "" && !inWork(example.Path) {
				ask("path", path.Join(root, example.Path))
			}
		}
	}
	ask("none", "")
	return probes
}

// ask decides a question as a runner will read it back.
func (p *plan) ask(op policy.Operation, kind, value string) (probe, bool) {
	subject, _, err := policy.ParseSubject(op, kind, value)
	if err != nil || !p.locate(&subject) {
		return probe{}, false
	}
	if subject.Path != "" {
		value = subject.Path
	}
	c := probe{question{operation: op, kind: kind, value: value}, subject.Vnode, p.Model.Decide(op, &subject)}
	if a, ok := p.attemptFor(op, &subject); ok && p.Model.Judge(a.needs, &subject).Rule == c.decision.Rule && c.decision.Rule.Modifiers.Signal == "" {
		c.action = a.action
	}
	return c, c.decision.Verdict != policy.Unknown && printable(value)
}
