package specimens

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

var policyKeys = []string{"format", "file", "source", "sbpl_source", "params", "promises", "execpromises", "unveil", "options"}

// policyDocument reads a specimen's policy, or a policy that stands alone.
func (d *decoder) policyDocument(root *document.Node) *runnerv1.Policy {
	if root.Get("policy") == nil && root.Get("probe_plan") == nil {
		root.Entries = slices.DeleteFunc(root.Entries, func(e document.Entry) bool {
			return e.Key == "$schema" || e.Key == "description"
		})
		return d.policy(root, "")
	}
	if s := d.specimen(root); s != nil {
		return s.Policy
	}
	return nil
}

// policy reads the policy object, whose keys are reached by way of prefix.
func (d *decoder) policy(n *document.Node, prefix string) *runnerv1.Policy {
	d.Object(n, "policy", policyKeys...)
	p := &runnerv1.Policy{
		Format: cmp.Or(d.Optional(n, "format"), "sbpl"),
		Params: d.params(n.Get("params")),
	}
	if p.Format == "pledge" {
		d.forbid(n, p.Format, "a pledge policy is written as promises, execpromises and unveil", "file", "source", "sbpl_source", "options")
		p.Pledge = d.pledge(n)
		return p
	}
	d.forbid(n, p.Format, "for a pledge policy, write format: pledge", "promises", "execpromises", "unveil")
	p.Sources = d.sources(n, prefix)
	if p.Format == "sbpl" {
		d.forbid(n, p.Format, "options belong to a plugin's format; a profile takes params", "options")
		if len(p.Sources) == 0 {
			d.Fail(n.Position, "the policy has no source", "name a profile with file, or write one under source")
		}
	}
	if options := n.Get("options"); len(d.Mapping(options, "options")) > 0 {
		p.OptionsJson = options.JSON()
	}
	return p
}

// forbid refuses keys that the format would ignore, as the policy that ran
// would not be the one that was written.
func (d *decoder) forbid(n *document.Node, format, hint string, keys ...string) {
	for _, e := range n.Entries {
		if slices.Contains(keys, e.Key) && !e.Value.Unset() {
			d.Fail(e.Position, fmt.Sprintf("a policy of format %s has no %q", diag.Quote(format), e.Key), hint)
		}
	}
}

func (d *decoder) params(n *document.Node) map[string]string {
	entries := d.Mapping(n, "params")
	params := make(map[string]string, len(entries))
	for _, e := range entries {
		params[e.Key] = d.Text(e.Value, "parameter "+diag.Quote(e.Key))
	}
	return params
}

func (d *decoder) sources(n *document.Node, prefix string) []*runnerv1.Source {
	var given *document.Entry
	for _, e := range n.Entries {
		if e.Value.Unset() || e.Key != "file" && e.Key != "source" && e.Key != "sbpl_source" {
			continue
		}
		if given != nil {
			d.Fail(e.Position, fmt.Sprintf("the policy has both %q and %q", given.Key, e.Key), "keep one; to join fragments, make file a list")
		}
		given = &e
	}
	switch {
	case given == nil:
		return nil
	case given.Key != "file":
		text := d.Text(given.Value, given.Key)
		if len(text) > maxPolicyBytes {
			d.Report(policyOverLimit(given.Position))
		}
		return []*runnerv1.Source{{Name: d.Name + "#" + prefix + given.Key, Text: []byte(text)}}
	case given.Value.Kind == document.List:
		return d.files(given.Value.Items)
	default:
		return d.files([]*document.Node{given.Value})
	}
}

func (d *decoder) files(names []*document.Node) []*runnerv1.Source {
	var sources []*runnerv1.Source
	room := maxPolicyBytes
	for _, name := range names {
		path := d.Text(name, "file")
		if d.Failed() {
			return nil
		}
		if !filepath.IsAbs(path) {
			path = join(d.Dir, path)
		}
		text, err := readFile(path, room)
		if err != nil {
			fault := name.Fault(fmt.Sprintf("cannot read the policy file %s: %s", diag.Quote(path), reason(err)),
				"the path is relative to the specimen, and variables and ~ are not expanded in it")
			fault.Cause = err
			d.Report(fault)
		}
		if room -= len(text); room < 0 {
			d.Report(policyOverLimit(name.Position))
		}
		sources = append(sources, &runnerv1.Source{Name: path, Text: text})
	}
	return sources
}

// join is filepath.Join, unless tidying ".." away would name another file, as
// it does when dir is reached through a symbolic link.
func join(dir, path string) string {
	tidy := filepath.Join(dir, path)
	if dir == "" || filepath.IsLocal(path) {
		return tidy
	}
	literal := dir + string(filepath.Separator) + path
	physical, literalErr := filepath.EvalSymlinks(literal)
	other, tidyErr := filepath.EvalSymlinks(tidy)
	if physical == other && (literalErr == nil) == (tidyErr == nil) {
		return tidy
	}
	return literal
}

func (d *decoder) pledge(n *document.Node) *runnerv1.Pledge {
	pledge := &runnerv1.Pledge{
		Promises:     d.promises(n, "promises"),
		Execpromises: d.promises(n, "execpromises"),
		File:         d.Name,
		Line:         cmp.Or(n.Get("promises"), n).Line,
	}
	for _, item := range d.List(n.Get("unveil"), "unveil") {
		d.Object(item, "an unveil", "path", "permissions")
		unveil := &runnerv1.Unveil{Path: d.Required(item, "an unveil", "path", "/usr/lib"), Line: item.Line}
		if permissions := item.Get("permissions"); permissions != nil {
			unveil.Permissions = d.Text(permissions, "permissions")
		} else {
			d.Fail(item.Position, "an unveil has no permissions", `give any of r, w, x and c, or "" to hide the path`)
		}
		pledge.Unveil = append(pledge.Unveil, unveil)
	}
	return pledge
}

// promises refuses null, which could mean either of two opposite things.
func (d *decoder) promises(policy *document.Node, key string) *string {
	n := policy.Get(key)
	if n == nil {
		return nil
	}
	if n.Kind != document.String {
		d.Mismatch(n, key, "a string", `write words such as "stdio rpath", or "" to allow nothing; leave the key out to restrict nothing`)
	}
	return new(n.Text)
}
