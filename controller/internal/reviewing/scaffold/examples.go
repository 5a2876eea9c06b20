package scaffold

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// An alternative is one of the filters of a rule, of which any may match.
type alternative struct {
	leaves []policy.Leaf
	// rule has only this filter, and alone is a policy that allows only what rule matches.
	rule  *policy.Rule
	alone *policy.Policy
	// classes caches classesOf.
	classes map[string][]target
}

// alternativesOf splits a rule. One with no filter has one alternative, which matches everything.
func (p *plan) alternativesOf(op policy.Operation, filter policy.Filter) (all []*alternative) {
	if parts, ok := filter.(policy.Any); ok {
		for _, part := range parts {
			all = append(all, p.alternativesOf(op, part)...)
		}
		return all
	}
	rule := &policy.Rule{Verdict: policy.Allow, Operation: op, Filter: filter}
	alone := p.Model.WithRules([]*policy.Rule{{Verdict: policy.Deny, Operation: op}, rule})
	return []*alternative{{policy.Leaves(filter), rule, alone, map[string][]target{}}}
}

// mayMatch is false if the alternative is sure not to match a target.
func (a *alternative) mayMatch(op format.Operation, t target) bool {
	subject, _, err := policy.ParseSubject(op.Like, t.kind, t.value)
	return err == nil && a.alone.Decide(a.rule.Operation, &subject).Verdict != policy.Deny
}

// isCompound reports whether the alternative has a require-all or a require-not.
func (a *alternative) isCompound() bool {
	return slices.ContainsFunc(a.leaves, func(leaf policy.Leaf) bool { return leaf.Narrowed })
}

// inside returns targets that an alternative may match. Those that it spells out come
// first, as they read best, and then those that can be really tried.
func (p *plan) inside(a *alternative, op format.Operation) []target {
	var targets []target
	for _, leaf := range a.leaves {
		targets = append(targets, p.named(leaf.Filter)...)
	}
	if len(targets) == 0 || a.isCompound() {
		targets = append(targets, p.ordinary(op)...)
	}
	classes := p.classesOf(a, op)
	// An unanchored regex matches among the fixtures too.
	for _, t := range classes {
		if t.kind == "path" && !inWork(t.value) {
			targets = append(targets, target{"path", path.Join(p.firstRoot(), t.value)})
		}
	}
	return slices.DeleteFunc(append(targets, classes...), func(t target) bool { return !a.mayMatch(op, t) })
}

func (p *plan) firstRoot() string {
	if len(p.roots) == 0 {
		return work
	}
	return p.roots[0]
}

// named returns what a leaf spells out.
func (p *plan) named(leaf policy.Filter) []target {
	switch f := leaf.(type) {
	case policy.Text:
		own := textTarget(f)
		switch below := (target{"path", path.Join(own.value, "file")}); {
		case f.Match == policy.Prefix:
			return []target{own, {own.kind, f.Value + "x"}}
		case f.Match == policy.Literal:
			return []target{own}
		case inWork(f.Value):
			return []target{below, own}
		default:
			return []target{own, below}
		}
	case policy.Host:
		return []target{hostTarget(f.Pattern.Example(usualPort))}
	case policy.Address:
		if f.Port >= 0 {
			return []target{p.endOf(f).target()}
		}
	}
	return nil
}

func textTarget(f policy.Text) target {
	if f.Key == policy.PathKey {
		return target{"path", path.Clean(f.Value)}
	}
	return describe(policy.Subject{NameKind: f.Key, Name: f.Value})
}

func describe(subject policy.Subject) target {
	kind, value := subject.Describe()
	return target{kind, value}
}

// ordinary returns targets for an operation that no rule is likely to single out, starting
// with those that can be really tried.
func (p *plan) ordinary(op format.Operation) (targets []target) {
	kinds := op.Kinds
	if kinds == nil {
		kinds, _ = op.Like.Kinds()
	}
	for _, kind := range kinds {
		switch side, protocol, _ := strings.Cut(kind, "_"); {
		case kind == "path" && isNetwork(op):
			targets = append(targets, target{kind, work + "/socket"}, target{kind, "/other"})
		case kind == "path":
			targets = append(targets, target{kind, work + "/file"}, target{kind, "/other"})
		case kind == "target":
			targets = append(targets, processes...)
		case protocol == "tcp" || protocol == "udp":
			targets = append(targets, end{side, protocol, loopback, p.unnamedPort(side)}.target(), end{side, protocol, otherHost, p.sparePort}.target())
		default:
			targets = append(targets, target{kind, "other"})
		}
	}
	if len(targets) == 0 {
		return []target{{"none", ""}}
	}
	return targets
}

var processes = []target{{"target", "outside"}, {"target", "child"}, {"target", "self"}}

// classesOf returns a target for each way in which the parts of an alternative can match.
// A lone path or name needs no search.
func (p *plan) classesOf(a *alternative, op format.Operation) []target {
	if _, isText := a.rule.Filter.(policy.Text); isText || a.rule.Filter == nil {
		return nil
	}
	key := subjectsOf(op)
	if _, ok := a.classes[key]; !ok {
		a.classes[key] = p.search(op, []*policy.Rule{a.rule})
	}
	return a.classes[key]
}

// subjectsOf is the same for operations that take the same subjects.
func subjectsOf(op format.Operation) string {
	if strings.HasPrefix(string(op.Like), "file-") {
		return "file"
	}
	return string(op.Like)
}

// caseSensitive searches without regard to the system. Where case is ignored, each way of
// spelling a regex's match is a class of its own, and those would use up the budget.
var caseSensitive = policy.New(policy.Vocabulary{}, nil, policy.Options{})

// search returns a target of each class that the rules tell apart, as far as a budget
// goes that grows with their size.
func (p *plan) search(op format.Operation, rules []*policy.Rule) (targets []target) {
	budget := policy.Budget{States: 5000}
	for _, rule := range rules {
		budget.States += 100 * len(policy.Leaves(rule.Filter))
	}
	subjects, _ := caseSensitive.Classes(op.Like, rules, &budget) // A rule that is missed gets a note.
	seen := map[target]bool{}
	for _, subject := range subjects {
		if t := describe(subject); !seen[t] {
			seen[t], targets = true, append(targets, t)
		}
	}
	return targets
}

// openFolders returns a few paths that the allows name, and below which they allow an operation.
func (p *plan) openFolders(op format.Operation) []string {
	if folders, ok := p.open[op.Name]; ok {
		return folders
	}
	const enough = 8
	var folders []string
	for _, rule := range p.lenient.Deciders(op.Needs[len(op.Needs)-1]) {
		for _, a := range p.alternativesOf(rule.Operation, rule.Filter) {
			if len(folders) >= enough {
				break
			}
			for _, t := range p.inside(a, op) {
				if c, ok := p.ask(op, target{"path", path.Join(t.value, "file")}); ok && t.kind == "path" && c.Verdict == policy.Allow {
					folders = append(folders, t.value)
				}
			}
		}
	}
	p.open[op.Name] = folders
	return folders
}

// targetsDecidedBy searches among all the rules of an operation, once. It finds what no
// one rule shows, such as where a denied regex meets an allowed folder.
func (p *plan) targetsDecidedBy(rule *policy.Rule, op format.Operation) []target {
	if p.decided[op.Name] == nil {
		var rules []*policy.Rule
		key := []byte(subjectsOf(op))
		for _, need := range op.Needs {
			for _, decider := range p.Model.Deciders(need) {
				if decider.Filter != nil {
					rules, key = append(rules, decider), fmt.Append(key, " ", p.place[decider])
				}
			}
		}
		if _, ok := p.classes[string(key)]; !ok {
			p.classes[string(key)] = p.search(op, rules)
		}
		byRule := map[*policy.Rule][]target{}
		for _, t := range p.classes[string(key)] {
			if c, ok := p.ask(op, t); ok {
				byRule[c.Rule] = append(byRule[c.Rule], t)
			}
		}
		p.decided[op.Name] = byRule
	}
	return p.decided[op.Name][rule]
}
