package apps

import (
	"errors"
	"fmt"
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
	flag     string
	families []policy.Operation
	promises []string
	letters  string
}

var (
	editing = access{"--allow", []policy.Operation{"file-read*", "file-write*"}, []string{"rpath", "wpath"}, "rwc"}
	reading = access{"--allow-read", []policy.Operation{"file-read*"}, []string{"rpath"}, "r"}
	writing = access{"--allow-write", []policy.Operation{"file-write*"}, []string{"wpath"}, "wc"}
	running = access{"--allow-exec", []policy.Operation{"file-read*", "process-exec*", "file-map-executable"}, []string{"rpath", "exec"}, "rx"}
)

func (o *Options) grants() ([]grant, error) {
	edits, editErr := editing.to(o.Allow)
	reads, readErr := reading.to(o.AllowRead)
	writes, writeErr := writing.to(o.AllowWrite)
	runs, runErr := running.to(o.AllowExec)
	if o.Wrapper != "" {
		// A wrapper holds physical paths, so a link in one is new, and a confined program may have made it.
		for _, name := range slices.Concat(o.Allow, o.AllowRead, o.AllowWrite, o.AllowExec) {
			if path, err := host.Physical(name); err == nil && path != name {
				return nil, fmt.Errorf("%s allows %s, which now leads to %s\nhint: remove the link, or patch again with --reset", o.Wrapper, name, path)
			}
		}
	}
	return slices.Concat(edits, reads, writes, runs), errors.Join(editErr, readErr, writeErr, runErr)
}

// members returns the operations that calls ask about, of some families. A rule that is to
// decide must name each, as one for a wildcard loses to any that the profile has for a member.
func members(model *policy.Policy, families ...policy.Operation) (operations []policy.Operation) {
	for _, name := range sbpl.Operations() {
		op := policy.Operation(name)
		if parent, _ := model.Parent(op); !op.IsWildcard() && (slices.Contains(families, parent) || slices.Contains(families, op)) {
			operations = append(operations, op)
		}
	}
	return operations
}

// ruleFor writes one rule for several operations.
func ruleFor(verdict policy.Verdict, operations []policy.Operation, filter syntax.Expr) syntax.Expr {
	others := envelope.Map(operations[1:], func(op policy.Operation) syntax.Expr { return syntax.Expr(op) })
	return syntax.Rule(verdict, operations[0], append(others, filter)...)
}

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

// rules allows the grant, but for what the profile's denials single out within it.
func (g grant) rules(model *policy.Policy) (rules []syntax.Expr) {
	// Operations that have the same denials share a rule, which keeps the text short enough for an argument.
	var filters []syntax.Expr
	sharing := map[syntax.Expr][]policy.Operation{}
	for _, op := range members(model, slices.Concat(g.families, []policy.Operation{"file-test-existence", "file-read-metadata"})...) {
		filter := policy.All{policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: g.path}}
		for _, denied := range denials(model, op) {
			if !g.lifts(denied) {
				filter = append(filter, policy.Not{Filter: denied})
			}
		}
		text := syntax.Printer{KeepFixed: true}.Filter(filter)
		if sharing[text] == nil {
			filters = append(filters, text)
		}
		sharing[text] = append(sharing[text], op)
	}
	for _, filter := range filters {
		rules = append(rules, ruleFor(policy.Allow, sharing[filter], filter))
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
