package load

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Files is [Read] and then [Compile].
func Files(paths []string, env format.Environment) (*format.Policy, error) {
	document, err := ReadAs(env.Format, paths)
	if err != nil {
		return nil, err
	}
	return Compile(document, env)
}

// Compile gives a document's model. A policy in a known format that does not compile is
// returned beside the error, with what was found before that.
func Compile(document format.Document, env format.Environment) (*format.Policy, error) {
	p := &format.Policy{Format: named(document.Format), Document: document, Environment: withDefaults(env, document)}
	if document.Format == format.None {
		return nil, errors.New("only its launcher understands this policy, so there is no model of it\nhint: \"sandwitness run\" tries it, and a policy.file in a known format gives it a model")
	}
	if p.Format == nil {
		return nil, fmt.Errorf("there is no model of the format %q, only of %s\nhint: \"sandwitness run\" passes it to its runner",
			document.Format, strings.Join(slices.Sorted(slices.Values(Names())), ", "))
	}
	substitute(p)
	p.Params = maps.Clone(p.Document.Params)
	p.Environment.Import = importer(p)
	err := p.Format.Compile(p)
	if err == nil {
		return p, nil
	}
	fault, ok := errors.AsType[*diag.Diagnostic](err)
	if !ok {
		fault = diag.Errorf(diag.BadPolicy, diag.Position{}, "%v", err)
	}
	p.Model, p.Diagnostics = nil, []diag.Diagnostic{*fault}
	return p, fault
}

func withDefaults(env format.Environment, document format.Document) format.Environment {
	env.OS = cmp.Or(env.OS, host.OS())
	if env.Fallbacks == nil {
		env.Fallbacks = host.FallbacksOn(env.OS)
	}
	if document.HasVariables {
		env.Work = cmp.Or(env.Work, format.PlaceholderWork)
	}
	if env.Dir == "" {
		env.Dir, _ = os.Getwd() // without one, a relative path names nothing that exists
		env.Dir = cmp.Or(env.Dir, "/proc/self/cwd")
	}
	if env.Lookup == nil {
		env.Lookup = withoutFixtures(host.LookupFor(env.OS))
	}
	if env.HasAddress == nil && env.OS == host.OS() {
		env.HasAddress = host.HasAddress
	}
	if env.Import == nil {
		env.Import = host.Importer(env.ImportPaths)
	}
	return env
}

// In returns an environment whose imports and links are those of tree.
func In(tree host.Files, env format.Environment) format.Environment {
	env.Import = host.ImporterIn(tree, env.ImportPaths)
	if cmp.Or(env.OS, host.OS()) == host.OS() {
		env.Lookup = withoutFixtures(tree.Lookup)
	}
	return env
}

// withoutFixtures takes the placeholder for ${WORK}, where nothing has been made, as written.
func withoutFixtures(lookup policy.PathLookup) policy.PathLookup {
	return func(path string) (policy.Vnode, string, error) {
		if policy.Within(path, format.PlaceholderWork) || path != "/" && policy.Within(format.PlaceholderWork, path) {
			return 0, "", nil
		}
		return lookup(path)
	}
}

// substitute gives the policy its own copy of the document, with the environment's
// parameters laid over it and its variables replaced.
func substitute(p *format.Policy) {
	d := &p.Document
	if d.HasVariables {
		resolveVariables(p)
	}
	if d.Params = overlay(d.Params, p.Environment.Params); !d.HasVariables {
		return
	}
	for name, value := range d.Params {
		d.Params[name] = p.Environment.Expand(value)
	}
	if d.Pledge != nil {
		d.Pledge = new(*d.Pledge)
		d.Pledge.Unveil = slices.Clone(d.Pledge.Unveil)
		for i, unveil := range d.Pledge.Unveil {
			d.Pledge.Unveil[i].Name = p.Environment.Expand(unveil.Name)
		}
	}
	d.HasVariables = false
}

// resolveVariables makes a ${WORK} or a ${HOME} that is given as a parameter physical, as a run's are.
func resolveVariables(p *format.Policy) {
	env := &p.Environment
	env.Params = maps.Clone(env.Params)
	for _, name := range []string{"WORK", "HOME"} {
		if given := env.Params[name]; given != "" {
			env.Params[name] = p.Resolve(env.Expand(given), true).Path
		}
		env.Work = cmp.Or(env.Params["WORK"], env.Work)
	}
}

func overlay(under, over map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// NoFiles is the [format.Environment.Import] of a document that carries its imports.
func NoFiles(_, name string) (string, []byte, error) {
	return "", nil, &fs.PathError{Op: "import", Path: name, Err: fs.ErrNotExist}
}

// importer looks in the document, then among the built-ins or where the environment says,
// and last among the system's own profiles, if the policy is for this system.
func importer(p *format.Policy) func(from, name string) (string, []byte, error) {
	env := p.Environment
	return func(from, name string) (file string, text []byte, err error) {
		for _, carried := range p.Document.Imports {
			if carried.From == from && carried.Name == name {
				return carried.File, carried.Text, nil
			}
		}
		switch {
		case sbpl.IsBuiltin(name):
			text, err = Builtin(name)
			return name, text, err
		case sbpl.IsBuiltin(from):
			file, text, err = findForBuiltin(env, name)
		case from == CommandLine || strings.HasPrefix(from, "--"): // The text of a flag is in no folder.
			file, text, err = env.Import("", name)
		default:
			file, text, err = env.Import(from, name)
		}
		if errors.Is(err, fs.ErrNotExist) && p.Environment.OS == host.OS() {
			file, text, err = host.ImportSystem(name)
		}
		return file, text, err
	}
}

// SelfContained returns a policy's document with its imports in it, so that it compiles
// alike with [NoFiles]. The system's own profiles belong to whichever machine runs it.
func SelfContained(p *format.Policy) format.Document {
	document := p.Document
	document.Imports = nil
	for _, imported := range p.Imports {
		if !imported.StandIn && !host.IsSystemImport(imported.Name, imported.File) {
			document.Imports = append(document.Imports, imported)
		}
	}
	return document
}
