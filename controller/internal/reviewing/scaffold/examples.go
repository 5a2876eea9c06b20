package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// budget bounds one search for examples.
const budget = 20_000

// examples returns subjects that the rules tell apart, as far as the budget goes. It starts
// with those that the rules spell out, which read best.
func (p *plan) examples(op format.Operation) (subjects []policy.Subject) {
	for _, rule := range p.Model.Rules() {
		if p.governs(rule, op) {
			subjects = append(subjects, named(rule.Filter)...)
		}
	}
	return append(subjects, p.classes(op, slices.Concat(envelope.Map(op.Needs, p.Model.Deciders)...)...)...)
}

func (p *plan) classes(op format.Operation, rules ...*policy.Rule) []policy.Subject {
	subjects, _ := p.Model.Classes(op.Like, rules, &policy.Budget{States: budget}) // A rule that is missed gets a note.
	return subjects
}

// candidates asks about the examples, and about neighbours of theirs that can be really tried.
func (p *plan) candidates(op format.Operation, examples []policy.Subject) (found []candidate) {
	ask := func(kind, target string) {
		if c, ok := p.ask(op, kind, target); ok {
			found = append(found, c)
		}
	}
	if op.Like == "network-outbound" {
		ask("remote_tcp", listenerAddress)
	}
	if strings.HasPrefix(string(op.Like), "file") {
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
	return found
}

// named returns the paths and names that a filter spells out.
func named(filter policy.Filter) (subjects []policy.Subject) {
	for _, leaf := range policy.Leaves(filter) {
		switch f, isText := leaf.Filter.(policy.Text); {
		case !isText || leaf.Negated:
		case f.Key != policy.PathKey:
			subjects = append(subjects, policy.Subject{NameKind: f.Key, Name: f.Value})
		case f.Match == policy.Subpath && inWork(f.Value):
			subjects = append(subjects, policy.Subject{Path: f.Value + "/file"}, policy.Subject{Path: f.Value})
		default:
			subjects = append(subjects, policy.Subject{Path: f.Value})
		}
	}
	return subjects
}
