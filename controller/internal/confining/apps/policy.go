package apps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// policy returns the arguments that make sandwitness-exec enforce the profile and the grants.
// moved is the program's path if it has been patched, which a profile must allow too.
// npm is set if its registries are to be allowed.
func (p *Profile) policy(o Options, moved string, npm *npmSettings) ([]string, error) {
	grants, err := o.grants()
	if err != nil {
		return nil, err
	}
	if p.Origin == builtin {
		return profileArguments(string(syntax.Form("import", syntax.String(p.File))), grants, moved, npm)
	}
	if err := checkPrivate(p.File); err != nil {
		return nil, err
	}
	if p.pavo != nil {
		if _, err := o.Hosts.AddTo(format.Document{Format: format.Pledge}); err != nil {
			return nil, err
		}
		spec, err := p.pavo.spec()
		if err != nil {
			return nil, err
		}
		return pledgeArguments(spec, &pledge.Spec{File: p.File, Unveil: p.pavo.unveils()}, grants, "the execpromises of "+p.Name)
	}
	document, err := load.Parse(sbpl.Source{Name: p.File, Text: []byte(p.Text)})
	if err != nil {
		return nil, err
	}
	if _, err := o.Hosts.AddTo(document); err != nil {
		return nil, err
	}
	if document.Format == format.SBPL && !document.HasVariables {
		// An import keeps the file's name in denials, and fits in an argument.
		return profileArguments(string(syntax.Form("import", syntax.String(p.File))), grants, moved, npm)
	}
	return p.otherArguments(document, grants)
}

// compile holds what a policy imports to the same standard as its own file.
func compile(document format.Document) (*format.Policy, error) {
	env := format.Environment{Import: func(from, name string) (string, []byte, error) {
		file, text, err := host.Importer(nil)(from, name)
		if err != nil {
			return "", nil, err
		}
		return file, text, checkPrivate(file)
	}}
	compiled, err := load.ForProgram(document, env)
	if err != nil {
		return nil, envelope.BadPolicy.Errorf("%w", err)
	}
	return compiled, nil
}

// refuseDeadDenies refuses what sandwitness-exec would, so that no program is patched in vain.
func refuseDeadDenies(compiled *format.Policy) error { return compiled.Refusal(compiled.DeadDenies()) }

func profileArguments(text string, grants []grant, moved string, npm *npmSettings) ([]string, error) {
	compiled, err := compile(load.Text(load.CommandLine, text))
	if err != nil {
		return nil, err
	}
	for _, g := range grants {
		text = syntax.Append(text, g.rules(compiled.Model)...)
	}
	// A grant may open what a dead deny was to keep shut.
	if len(grants) > 0 {
		if compiled, err = compile(load.Text(load.CommandLine, text)); err != nil {
			return nil, err
		}
	}
	if err := refuseDeadDenies(compiled); err != nil {
		return nil, err
	}
	if npm != nil {
		rules, err := npm.rules()
		if err = cmp.Or(npm.checkFiles(compiled.Model), err); err != nil {
			return nil, err
		}
		text = syntax.Append(text, rules...)
	}
	if moved != "" {
		target, err := host.Physical(moved)
		if err != nil {
			return nil, err
		}
		program := syntax.Form("literal", syntax.String(moved), syntax.String(target))
		text = syntax.Append(text, syntax.Rule(policy.Allow,
			"process-exec*", "file-read-data", "file-read-metadata", "file-map-executable", "file-test-existence", program))
	}
	return []string{"-p", text}, nil
}

// otherArguments is for a specimen, or a file in any format but SBPL.
func (p *Profile) otherArguments(document format.Document, grants []grant) ([]string, error) {
	for _, source := range document.Sources {
		if !strings.HasPrefix(source.Name, p.File+"#") { // Such a source is within the specimen.
			if err := checkPrivate(source.Name); err != nil {
				return nil, err
			}
		}
	}
	compiled, err := compile(document)
	switch {
	case err != nil:
		return nil, err
	case len(grants) == 0:
		return []string{"-f", p.File}, refuseDeadDenies(compiled)
	case compiled.Pledge == nil || document.Pledge.ExecPromises != nil:
		return nil, fmt.Errorf("%s can add only to an SBPL profile, or a pledge without execpromises\nhint: allow %s in %s itself", grants[0].flag, grants[0].path, p.File)
	}
	spec := pledge.Spec{Promises: document.Pledge.Promises}
	for _, u := range compiled.Pledge.Unveiled {
		spec.Unveil = append(spec.Unveil, pledge.Path{Name: u.Path, Letters: u.Letters})
	}
	return pledgeArguments(spec, compiled.Document.Pledge, grants, "the promises of "+p.File)
}

// pledgeArguments takes a spec whose paths are physical, and the spec as it was written.
// where says where its promises are written.
func pledgeArguments(spec pledge.Spec, written *pledge.Spec, grants []grant, where string) (args []string, err error) {
	for _, g := range grants {
		if spec.Promises != nil && !slices.Contains(strings.Fields(*spec.Promises), g.promise) {
			return nil, fmt.Errorf("granting %s needs the promise %s\nhint: add it to %s", g.path, g.promise, where)
		}
		if len(spec.Unveil) == 0 {
			continue // Every path is visible, and a first unveil would hide the rest.
		}
		letters := []byte(lettersAt(spec, g.path) + g.letters)
		slices.Sort(letters)
		spec.Unveil = append(spec.Unveil, pledge.Path{Name: g.path, Letters: string(slices.Compact(letters))})
	}
	spec.File = written.File
	compiled, err := compile(format.Document{Format: format.Pledge, Pledge: &spec})
	if err != nil {
		return nil, err
	}
	// sandwitness-exec is given physical paths, so only we can see how they were written.
	compiled.Document.Pledge = written
	if err := refuseDeadDenies(compiled); err != nil {
		return nil, err
	}
	if spec.Promises != nil {
		args = append(args, "--promises", *spec.Promises)
	}
	for _, u := range spec.Unveil {
		args = append(args, "--unveil", u.Letters+":"+u.Name)
	}
	return args, nil
}

// lettersAt returns what the nearest unveil permits, which a new one would replace.
func lettersAt(spec pledge.Spec, path string) string {
	var nearest pledge.Path
	for _, u := range spec.Unveil {
		if policy.Within(path, u.Name) && len(u.Name) >= len(nearest.Name) {
			nearest = u
		}
	}
	return nearest.Letters
}
