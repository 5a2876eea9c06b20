package apps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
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
		path, err := physical(name)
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

// physical resolves a path that need not exist.
func physical(name string) (string, error) {
	if name == "" {
		return "", errors.New("a path is empty")
	}
	if !filepath.IsAbs(name) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = cwd + "/" + name
	}
	resolved := policy.Resolve(name, true, host.Lookup)
	if resolved.Err != nil && !errors.Is(resolved.Err, fs.ErrNotExist) && !errors.Is(resolved.Err, fs.ErrPermission) {
		return "", fmt.Errorf("%s: %w", name, resolved.Err)
	}
	return resolved.Path, nil
}

// physicalEntry resolves all of a path but its last name.
func physicalEntry(name string) (string, error) {
	dir, base := filepath.Split(name)
	dir, err := physical(dir + ".")
	return filepath.Join(dir, base), err
}

// rules names each member of the family, because a rule for the wildcard would
// lose to any that the profile has for a member.
func (g grant) rules(model *policy.Policy) (string, error) {
	operations := []policy.Operation{"file-test-existence"}
	for _, name := range sbpl.Operations() {
		if parent, _ := model.Parent(policy.Operation(name)); parent == g.family || name == "file-read-metadata" {
			operations = append(operations, policy.Operation(name))
		}
	}
	var text strings.Builder
	for _, op := range operations {
		filter := "(subpath " + sbpl.Quote(g.path) + ")"
		for _, denied := range denials(model, op) {
			covers, err := g.coveredBy(denied)
			if err != nil {
				return "", err
			}
			if !covers {
				filter += " (require-not " + denied + ")"
			}
		}
		fmt.Fprintf(&text, "(allow %s (require-all %s))\n", op, filter)
	}
	if g.link != "" {
		fmt.Fprintf(&text, "(allow file-read-metadata (literal %s))\n", sbpl.Quote(g.link))
	}
	return text.String(), nil
}

// coveredBy tells a denial that the grant is meant to lift from one that picks
// out something within it, such as ~/.ssh within ~.
func (g grant) coveredBy(filter string) (bool, error) {
	source := sbpl.Source{Name: "the grant", Text: []byte("(version 1) (allow file-read-data " + filter + ")")}
	probe, err := sbpl.Compile([]sbpl.Source{source}, sbpl.Options{OS: host.OS()})
	if err != nil {
		return false, envelope.BadPolicy.Errorf("cannot grant %s and keep the denial of %s: %w", g.path, filter, err)
	}
	subject := policy.Subject{Path: g.path, Vnode: policy.Resolve(g.path, true, host.Lookup).Vnode}
	return probe.Policy.Decide("file-read-data", &subject).Verdict == policy.Allow, nil
}

// denials lists the filters under which a rule denies op.
func denials(model *policy.Policy, op policy.Operation) []string {
	var filters []string
	for ok := true; ok; op, ok = model.Parent(op) {
		for _, rule := range model.Rules() {
			if rule.Operation == op && rule.Verdict == policy.Deny && rule.Filter != nil {
				filters = append(filters, alternatives(rule.Filter)...)
			}
		}
	}
	return filters
}

func alternatives(filter policy.Filter) []string {
	either, ok := filter.(policy.Any)
	if !ok {
		return []string{source(filter)}
	}
	var filters []string
	for _, f := range either {
		filters = append(filters, alternatives(f)...)
	}
	return filters
}

// source differs from String in quoting paths so that they read back the same.
func source(filter policy.Filter) string {
	switch f := filter.(type) {
	case policy.Text:
		head, _, _ := strings.Cut(f.String(), " ")
		return head + " " + sbpl.Quote(f.Value) + ")"
	case policy.Not:
		return "(require-not " + source(f.Filter) + ")"
	case policy.All:
		return "(require-all " + strings.Join(envelope.Map(f, source), " ") + ")"
	case policy.Any:
		return "(require-any " + strings.Join(envelope.Map(f, source), " ") + ")"
	}
	return filter.String()
}
