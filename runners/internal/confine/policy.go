package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// pledges reports whether the command line spells out a pledge.
func (r *request) pledges() bool { return r.pledge.ExecPromises != nil || r.pledge.Unveil != nil }

func (r *request) promise(promises string) error {
	if earlier := r.pledge.ExecPromises; earlier != nil {
		promises = *earlier + " " + promises
	}
	r.pledge.ExecPromises = &promises
	return nil
}

func (r *request) addUnveil(value string) error {
	letters, name, found := strings.Cut(value, ":")
	if !found || strings.Contains(letters, "/") {
		return errors.New("it must be LETTERS:PATH, such as rw:/tmp")
	}
	r.pledge.Unveil = append(r.pledge.Unveil, pledge.Path{Name: name, Letters: letters})
	return nil
}

// document reads the policy that the command line gives or names.
func (r *request) document() (format.Document, error) {
	switch {
	case r.pledges():
		r.pledge.File = "the command line"
		return format.Document{Format: format.Pledge, Pledge: &r.pledge}, nil
	case len(r.texts) > 0:
		return load.Text(load.CommandLine, r.texts[0]), nil
	case len(r.files) > 0:
		return load.ReadAs(r.policyFormat, r.files)
	}
	file, text, err := host.Importer(r.importPaths)("", r.names[0]+".sb")
	if errors.Is(err, fs.ErrNotExist) {
		file, text, err = host.ImportSystem(r.names[0] + ".sb")
	}
	if err != nil {
		return format.Document{}, fmt.Errorf("there is no profile named %q (%w); give its directory with --import-path, or use -f", r.names[0], err)
	}
	return load.Parse(sbpl.Source{Name: file, Text: text})
}

// compile returns a policy that may have no model, as a back end may take it all the same.
// It refuses a deny that leaves open what it means, and prints a profile's warnings.
func (r *request) compile(program string) (*format.Policy, error) {
	document, err := r.document()
	if err != nil {
		return nil, failure{exitBadProfile, err}
	}
	if document, err = r.hosts.AddTo(document); err != nil {
		return nil, err
	}
	env := format.Environment{Params: r.params, ImportPaths: r.importPaths}
	if document.Pledge != nil {
		env.Programs = programAndInterpreters(program)
	}
	p, err := load.WithRules(document, env, r.added)
	if p == nil {
		return nil, failure{exitBadProfile, err}
	}
	dead := r.deadDenies(p)
	if refusal := p.Refusal(dead); refusal != nil {
		return nil, refusal
	}
	switch {
	case p.Pledge != nil && document.Pledge.Promises == nil && document.Pledge.ExecPromises == nil && len(document.Pledge.Unveil) == 0:
		r.say("warning: the policy has no promises and no unveil, so it restricts nothing")
	case p.Pledge != nil:
		if both := p.Pledge.ForProgram().ExecPromises; document.Pledge.Promises != nil && both != p.Pledge.Promises {
			r.say("warning: the program gets only the promises that are execpromises too: %q", both)
		}
	case err == nil:
		for _, w := range slices.Concat(p.Diagnostics, dead) {
			if !sbpl.IsApplesFile(w.Pos.File) {
				r.say("%s:%d: warning: %s [%s]", w.Pos.File, w.Pos.Line, w.Message, w.Code)
			}
		}
	}
	return p, nil
}

// deadDenies looks for overridden denies only if the user wrote a rule, and so could mend one.
func (r *request) deadDenies(p *format.Policy) []diag.Diagnostic {
	isUsers := func(rule *policy.Rule) bool {
		file := rule.Pos.File
		return !sbpl.IsBuiltin(file) && !sbpl.IsStandIn(file) && !sbpl.IsApplesFile(file) && !r.isGenerated(rule.Pos)
	}
	search := p.DeadDenies
	if r.fromApp && p.Model != nil && !slices.ContainsFunc(p.Model.Rules(), isUsers) {
		search = p.MistakenDenies
	}
	return slices.DeleteFunc(search(), func(finding diag.Diagnostic) bool { return r.isGenerated(finding.Pos) })
}

// isGenerated reports whether "app run" wrote the rule at a position itself.
// Its paths are real ones, even where they look like a mistake.
func (r *request) isGenerated(at diag.Position) bool {
	return at.File != "--rule" && slices.ContainsFunc(r.added, func(s sbpl.Source) bool { return s.Name == at.File })
}

// programAndInterpreters returns their physical paths.
func programAndInterpreters(program string) (paths []string) {
	for len(paths) <= policy.MaxInterpreters && program != "" {
		if dir, err := os.Getwd(); err == nil && !path.IsAbs(program) {
			program = dir + "/" + program
		}
		file := policy.Resolve(program, true, host.Lookup)
		if file.Vnode != policy.RegularFile {
			break
		}
		paths = append(paths, file.Path)
		program = host.InterpreterOf(file.Path)
	}
	return paths
}
