package load

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// SectionKeys are the keys of a specimen's "policy".
var SectionKeys = []string{"format", "file", "source", "sbpl_source", "params", "promises", "execpromises", "unveil", "options", "launcher",
	"augments", "capture_compiled_profile", "capture_nonce"}

// Section reads what a specimen has under "policy".
func Section(d *document.Decoder, n *document.Node) format.Document {
	return (&sectionReader{d, "policy.", mayInclude}).read(n)
}

type sectionReader struct {
	*document.Decoder
	// prefix leads to the section's keys, in the name of a source that is written in place.
	prefix string
	// includes is set if "file" may name another such section, as a pledge file is.
	// That one's may not, so there can be no loop.
	includes bool
}

const mayInclude = true

func (d *sectionReader) read(n *document.Node) format.Document {
	d.Object(n, "policy", SectionKeys...)
	AsksForReceipt(d.Decoder, n)
	return augmented(d.Decoder, d.withoutAugments(n), n.Get("augments"))
}

func (d *sectionReader) withoutAugments(n *document.Node) format.Document {
	p := format.Document{Format: d.Optional(n, "format"), Params: Params(d.Decoder, n.Get("params")), HasVariables: true}
	p.Launcher = Launcher(d.Decoder, n.Get("launcher"))
	if p.Format == format.Pledge {
		d.forbid(n, p.Format, "a pledge policy is written as promises, execpromises and unveil", "file", "source", "sbpl_source", "options")
		p.Pledge = d.pledge(n)
		return p
	}
	d.forbid(n, cmp.Or(p.Format, format.SBPL), "for a pledge policy, write format: pledge", "promises", "execpromises", "unveil")
	p.Sources = d.sources(n)
	if p.Format == "" && d.includes && !n.Get("file").Unset() && len(p.Sources) == 1 && isSpecimen(p.Sources[0]) {
		d.forbid(n, "", "write them in the file that holds the policy", "options")
		included := d.include(p)
		if !n.Get("launcher").Unset() {
			included.Launcher = p.Launcher
		}
		return included
	}
	if p.Format == "" && len(p.Sources) == 0 && len(p.Launcher) > 0 {
		p.Format = format.None
	}
	if p.Format == format.None {
		d.forbid(n, p.Format, "write them as arguments of the launcher", "options")
	}
	if p.Format = cmp.Or(p.Format, formatOf(p.Sources)); named(p.Format) != nil {
		d.forbid(n, p.Format, "options belong to a plugin's format; a profile takes params", "options")
		if len(p.Sources) == 0 {
			d.Fail(n.Position, "the policy has no source", "name a profile with file, or write one under source")
		}
	}
	if p.Format == format.SBPL {
		refuseSwallowedRules(d.Decoder, n)
	}
	if options := n.Get("options"); len(d.Mapping(options, "options")) > 0 {
		p.Options = options.JSON()
	}
	return p
}

// include returns the policy in the file that a section names, with the section's parameters.
func (d *sectionReader) include(outer format.Document) format.Document {
	inner, err := parseSpecimen(d.Files, outer.Sources[0], filepath.Dir(outer.Sources[0].Name), !mayInclude)
	if fault, ok := errors.AsType[*diag.Diagnostic](err); ok {
		d.Report(fault)
		return outer
	}
	maps.Copy(inner.Params, outer.Params)
	return inner
}

// forbid refuses keys that the format would ignore, as the policy that ran
// would not be the one that was written.
func (d *sectionReader) forbid(n *document.Node, formatName, hint string, keys ...string) {
	for _, e := range n.Entries {
		if slices.Contains(keys, e.Key) && !e.Value.Unset() {
			d.Fail(e.Position, fmt.Sprintf("a policy of format %s has no %q", diag.Quote(formatName), e.Key), hint)
		}
	}
}

// Params reads a mapping of parameters.
func Params(d *document.Decoder, n *document.Node) map[string]string {
	entries := d.Mapping(n, "params")
	params := make(map[string]string, len(entries))
	for _, e := range entries {
		params[e.Key] = d.Text(e.Value, "parameter "+diag.Quote(e.Key))
	}
	return params
}

func (d *sectionReader) sources(n *document.Node) []sbpl.Source {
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
		if len(text) > host.MaxPolicyBytes {
			d.Report(policyOverLimit(given.Position))
		}
		return []sbpl.Source{{Name: d.Name + "#" + d.prefix + given.Key, Text: []byte(text)}}
	case given.Value.Kind == document.List:
		return d.files(given.Value.Items)
	default:
		return d.files([]*document.Node{given.Value})
	}
}

func (d *sectionReader) files(names []*document.Node) []sbpl.Source {
	var sources []sbpl.Source
	room := host.MaxPolicyBytes
	for _, name := range names {
		path := d.Text(name, "file")
		if d.Failed() {
			return nil
		}
		if !filepath.IsAbs(path) {
			path = join(d.Files, d.Dir, path)
		}
		if err := host.CheckNotSpecialIn(d.Files, path); err != nil {
			d.Report(name.Fault(diag.Printable(err.Error()), "name a file that holds the policy"))
			return nil
		}
		text, err := d.Files.ReadFile(path, room)
		if err != nil {
			fault := Unreadable(name.Fault("", "").Pos, "the policy file "+diag.Quote(path), err)
			d.Report(fault.WithHint("the path is relative to the specimen, and variables and ~ are not expanded in it"))
		}
		if room -= len(text); room < 0 {
			d.Report(policyOverLimit(name.Position))
		}
		sources = append(sources, sbpl.Source{Name: path, Text: text})
	}
	return sources
}

func policyOverLimit(at document.Position) *diag.Diagnostic {
	fault := at.Fault("the policy source is larger than the limit of 4 MiB", "remove rules, or merge them into subpath rules")
	fault.Code = diag.PolicyTooLarge
	return fault
}

// join is filepath.Join, unless tidying ".." away would name another file, as
// it does when dir is reached through a symbolic link.
func join(files host.Files, dir, path string) string {
	tidy := filepath.Join(dir, path)
	if dir == "" || filepath.IsLocal(path) {
		return tidy
	}
	literal := dir + string(filepath.Separator) + path
	physical, literalErr := files.EvalSymlinks(literal)
	other, tidyErr := files.EvalSymlinks(tidy)
	if physical == other && (literalErr == nil) == (tidyErr == nil) {
		return tidy
	}
	return literal
}

func (d *sectionReader) pledge(n *document.Node) *pledge.Spec {
	spec := &pledge.Spec{
		Promises: d.promises(n, "promises"), ExecPromises: d.promises(n, "execpromises"),
		File: d.Name, Line: int(cmp.Or(n.Get("promises"), n).Line),
	}
	for _, item := range d.List(n.Get("unveil"), "unveil") {
		d.Object(item, "an unveil", "path", "permissions")
		unveil := pledge.Path{Name: d.Required(item, "an unveil", "path", "/usr/lib"), Line: int(item.Line)}
		if permissions := item.Get("permissions"); permissions != nil {
			unveil.Letters = d.Text(permissions, "permissions")
		} else {
			d.Fail(item.Position, "an unveil has no permissions", `give any of r, w, x and c, or "" to hide the path`)
		}
		spec.Unveil = append(spec.Unveil, unveil)
	}
	return spec
}

// promises refuses null, which could mean either of two opposite things.
func (d *sectionReader) promises(policy *document.Node, key string) *string {
	n := policy.Get(key)
	if n == nil {
		return nil
	}
	if n.Kind != document.String {
		d.Mismatch(n, key, "a string", `write words such as "stdio rpath", or "" to allow nothing; leave the key out to restrict nothing`)
	}
	return new(n.Text)
}
