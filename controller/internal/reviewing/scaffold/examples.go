package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// examples starts with what the rules spell out, which reads best.
func (p *plan) examples(op policy.Operation) (subjects []policy.Subject) {
	for _, rule := range p.Model.Rules() {
		if p.governs(rule.Operation, op) {
			subjects = append(subjects, named(rule.Filter)...)
		}
	}
	classes, _ := p.Model.Examples(op, budget) // A rule that is missed is searched alone.
	return append(subjects, classes...)
}

// alone returns examples for one rule, for when all together are past the budget.
func alone(rule *policy.Rule) []policy.Subject {
	flat := policy.Vocabulary{
		Parent:  func(policy.Operation) (policy.Operation, bool) { return "", false },
		Builtin: func(policy.Operation) (policy.Verdict, bool) { return policy.Deny, false },
		Needs:   func(policy.Action) []policy.Operation { return nil },
	}
	subjects, _ := policy.New(flat, []*policy.Rule{rule}, policy.Options{}).Examples(rule.Operation, budget) // A miss gets a note.
	return subjects
}

// variations returns probes of the examples, and of neighbours that can be really tried.
func (p *plan) variations(op policy.Operation, examples []policy.Subject) (probes []probe) {
	ask := func(kind, value string) {
		if c, ok := p.ask(op, kind, value); ok {
			probes = append(probes, c)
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
	for _, example := range examples {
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
