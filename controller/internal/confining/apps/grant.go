package apps

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// An access is what a flag grants, in each policy language.
type access struct {
	family                 policy.Operation
	flag, promise, letters string
}

var (
	reading = access{"file-read*", "--allow-read", "rpath", "r"}
	writing = access{"file-write*", "--allow-write", "wpath", "wc"}
)

// A grant opens a physical path and what is below it. link is the name by which
// the user gave it, if that is a link.
type grant struct {
	access
	path, link string
}

func (a access) to(names []string) ([]grant, error) {
	var grants []grant
	for _, name := range names {
		path, err := host.Physical(name)
		if err != nil {
			return nil, err
		}
		g := grant{access: a, path: path}
		if entry, err := physicalEntry(name); err == nil && entry != path {
			if _, err := os.Readlink(entry); err == nil {
				g.link = entry
			}
		}
		grants = append(grants, g)
	}
	return grants, nil
}

// physicalEntry resolves all of a path but its last name.
func physicalEntry(name string) (string, error) {
	dir, base := filepath.Split(name)
	dir, err := host.Physical(dir + ".")
	return filepath.Join(dir, base), err
}

// rules allows the grant, but for what the profile's denials single out within it. It names each
// member of the family, because a rule for the wildcard would lose to any that the profile has for a member.
func (g grant) rules(model *policy.Policy) (rules []syntax.Expr) {
	operations := []policy.Operation{"file-test-existence"}
	for _, name := range sbpl.Operations() {
		if parent, _ := model.Parent(policy.Operation(name)); parent == g.family || name == "file-read-metadata" {
			operations = append(operations, policy.Operation(name))
		}
	}
	for _, op := range operations {
		filter := policy.All{policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: g.path}}
		for _, denied := range denials(model, op) {
			if !g.lifts(denied) {
				filter = append(filter, policy.Not{Filter: denied})
			}
		}
		rules = append(rules, syntax.Rule(policy.Allow, op, syntax.Printer{KeepFixed: true}.Filter(filter)))
	}
	if g.link != "" {
		rules = append(rules, syntax.RuleFor(policy.Allow, "file-read-metadata", &policy.Subject{Path: g.link}))
	}
	return rules
}

// lifts reports whether a denial covers the granted path itself. A grant of ~ lifts a
// denial of ~, and does not lift one of ~/.ssh.
func (g grant) lifts(denied policy.Filter) bool {
	const op = "file-read-data"
	model := sbpl.Model([]*policy.Rule{{Verdict: policy.Allow, Operation: op, Filter: denied}}, host.OS())
	subject := policy.Subject{Path: g.path, Vnode: policy.Resolve(g.path, true, host.Lookup).Vnode}
	return model.Decide(op, &subject).Verdict == policy.Allow
}

// denials lists the filters under which a rule denies op.
func denials(model *policy.Policy, op policy.Operation) (filters []policy.Filter) {
	for ok := true; ok; op, ok = model.Parent(op) {
		for _, rule := range model.Rules() {
			if rule.Operation == op && rule.Verdict == policy.Deny && rule.Filter != nil {
				filters = append(filters, alternatives(rule.Filter)...)
			}
		}
	}
	return filters
}

func alternatives(filter policy.Filter) []policy.Filter {
	if either, ok := filter.(policy.Any); ok {
		return slices.Concat(envelope.Map(either, alternatives)...)
	}
	return []policy.Filter{filter}
}
