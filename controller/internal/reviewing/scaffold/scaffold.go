// Package scaffold writes a first specimen for a policy, with a probe on each side
// of each rule. Its expectations are the model's, for a run to confirm.
package scaffold

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

const work = format.PlaceholderWork

// A plan is a specimen in the making.
type plan struct {
	*format.Policy
	// roots are the folders under work that the policy names.
	roots    []string
	fixtures fixtures
	// asked caches the candidates of each operation.
	asked map[policy.Operation][]candidate
	steps []step
	// notes name the rules that have no step.
	notes []string
}

// A step is a candidate with the reasons that it was chosen.
type step struct {
	candidate
	comments []string
}

// Specimen returns a specimen for the policy in paths, to be kept in dir.
func Specimen(paths []string, env format.Environment, dir string) ([]byte, error) {
	document, err := load.Read(paths)
	if err != nil {
		return nil, err
	}
	compiled, err := compileInWork(document, env)
	if err != nil {
		return nil, err
	}
	return specimenFor(compiled, dir)
}

func specimenFor(compiled *format.Policy, dir string) ([]byte, error) {
	p := &plan{Policy: compiled, fixtures: fixtures{work: policy.Directory}, asked: map[policy.Operation][]candidate{}}
	if p.Pledge != nil {
		p.Params = nil // They only set ${HOME}, which has been substituted.
		for _, unveiled := range p.Pledge.Unveiled {
			p.addRoot(unveiled.Path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		p.addRoot(p.Params[name])
	}
	p.addSteps()
	return p.write(dir)
}

// compileInWork gives a folder under work to each parameter that would otherwise be
// missing, or name one of the user's own folders.
func compileInWork(document format.Document, env format.Environment) (*format.Policy, error) {
	params := map[string]string{}
	for name, value := range env.Params {
		params[name] = strings.ReplaceAll(value, "${WORK}", work)
	}
	env.Params = params
	for {
		compiled, err := load.Compile(document, env)
		if compiled == nil {
			return nil, err
		}
		before := len(params)
		for _, name := range slices.Concat(compiled.ParamsMissing, []string{"HOME", "CWD", "TMPDIR"}) {
			_, given := params[name]
			if _, written := document.Params[name]; !given && !written {
				params[name] = work + "/" + url.PathEscape(strings.ToLower(name))
			}
		}
		if len(params) == before {
			maps.DeleteFunc(compiled.Params, func(name, _ string) bool { return slices.Contains(compiled.ParamsUnused, name) })
			return compiled, err
		}
	}
}

func (p *plan) addRoot(name string) {
	if name = filepath.Clean(name); inWork(name) && !slices.Contains(p.roots, name) {
		p.roots = append(p.roots, name)
		p.fixtures.add(name, policy.Directory)
	}
}

// add appends a step, or if the plan has it already, names the rule that decides it.
func (p *plan) add(next candidate, comment string) {
	if i := slices.IndexFunc(p.steps, func(s step) bool { return s.Question == next.Question }); i >= 0 {
		if s := &p.steps[i]; !slices.Contains(s.comments, comment) && comment == cite(next.Rule) {
			s.comments = append(s.comments, comment)
		}
		return
	}
	p.fixtures.add(next.Question.Target, next.Subject.Vnode)
	p.steps = append(p.steps, step{next, []string{comment}})
}

func cite(rule *policy.Rule) string {
	if rule.Pos.Line == 0 {
		return rule.Text
	}
	return fmt.Sprintf("%s:%d: %s", filepath.Base(rule.Pos.File), rule.Pos.Line, rule.Text)
}
