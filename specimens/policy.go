package specimens

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

var policyKeys = []string{"format", "file", "source", "sbpl_source", "params", "promises", "execpromises", "unveil", "options"}

// policyDocument reads a specimen's policy, or a policy that stands alone.
func (d *decoder) policyDocument(root *node) *runnerv1.Policy {
	if root.get("policy") == nil && root.get("probe_plan") == nil {
		root.entries = slices.DeleteFunc(root.entries, func(e entry) bool {
			return e.key == "$schema" || e.key == "description"
		})
		return d.policy(root, "")
	}
	if s := d.specimen(root); s != nil {
		return s.Policy
	}
	return nil
}

// policy reads the policy object, whose keys are reached by way of prefix.
func (d *decoder) policy(n *node, prefix string) *runnerv1.Policy {
	d.object(n, "policy", policyKeys...)
	p := &runnerv1.Policy{
		Format: cmp.Or(d.optional(n, "format"), "sbpl"),
		Params: d.params(n.get("params")),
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
			d.fail(n.position, "the policy has no source", "name a profile with file, or write one under source")
		}
	}
	if options := n.get("options"); len(d.mapping(options, "options")) > 0 {
		p.OptionsJson = string(appendJSON(nil, options))
	}
	return p
}

// forbid refuses keys that the format would ignore, as the policy that ran
// would not be the one that was written.
func (d *decoder) forbid(n *node, format, hint string, keys ...string) {
	for _, e := range n.entries {
		if slices.Contains(keys, e.key) && !e.value.unset() {
			d.fail(e.position, fmt.Sprintf("a policy of format %s has no %q", quote(format), e.key), hint)
		}
	}
}

func (d *decoder) params(n *node) map[string]string {
	entries := d.mapping(n, "params")
	params := make(map[string]string, len(entries))
	for _, e := range entries {
		params[e.key] = d.text(e.value, "parameter "+quote(e.key))
	}
	return params
}

func (d *decoder) sources(n *node, prefix string) []*runnerv1.Source {
	var given *entry
	for _, e := range n.entries {
		if e.value.unset() || e.key != "file" && e.key != "source" && e.key != "sbpl_source" {
			continue
		}
		if given != nil {
			d.fail(e.position, fmt.Sprintf("the policy has both %q and %q", given.key, e.key), "keep one; to join fragments, make file a list")
		}
		given = &e
	}
	switch {
	case given == nil:
		return nil
	case given.key != "file":
		text := d.text(given.value, given.key)
		if len(text) > maxPolicyBytes {
			d.report(policyOverLimit(given.position))
		}
		return []*runnerv1.Source{{Name: d.name + "#" + prefix + given.key, Text: []byte(text)}}
	case given.value.kind == listNode:
		return d.files(given.value.items)
	default:
		return d.files([]*node{given.value})
	}
}

func (d *decoder) files(names []*node) []*runnerv1.Source {
	var sources []*runnerv1.Source
	room := maxPolicyBytes
	for _, name := range names {
		path := d.text(name, "file")
		if d.fault != nil {
			return nil
		}
		if !filepath.IsAbs(path) {
			path = join(d.dir, path)
		}
		text, err := readFile(path, room)
		if err != nil {
			fault := name.fault(fmt.Sprintf("cannot read the policy file %s: %s", quote(path), reason(err)),
				"the path is relative to the specimen, and variables and ~ are not expanded in it")
			fault.cause = err
			d.report(fault)
		}
		if room -= len(text); room < 0 {
			d.report(policyOverLimit(name.position))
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

func (d *decoder) pledge(n *node) *runnerv1.Pledge {
	pledge := &runnerv1.Pledge{
		Promises:     d.promises(n, "promises"),
		Execpromises: d.promises(n, "execpromises"),
		File:         d.name,
		Line:         cmp.Or(n.get("promises"), n).line,
	}
	for _, item := range d.list(n.get("unveil"), "unveil") {
		d.object(item, "an unveil", "path", "permissions")
		unveil := &runnerv1.Unveil{Path: d.required(item, "an unveil", "path", "/usr/lib"), Line: item.line}
		if permissions := item.get("permissions"); permissions != nil {
			unveil.Permissions = d.text(permissions, "permissions")
		} else {
			d.fail(item.position, "an unveil has no permissions", `give any of r, w, x and c, or "" to hide the path`)
		}
		pledge.Unveil = append(pledge.Unveil, unveil)
	}
	return pledge
}

// promises refuses null, which could mean either of two opposite things.
func (d *decoder) promises(policy *node, key string) *string {
	n := policy.get(key)
	if n == nil {
		return nil
	}
	if n.kind != stringNode {
		d.mismatch(n, key, "a string", `write words such as "stdio rpath", or "" to allow nothing; leave the key out to restrict nothing`)
	}
	return new(n.text)
}
