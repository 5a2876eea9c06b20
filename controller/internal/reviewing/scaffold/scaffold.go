// Package scaffold writes a first specimen for a policy, with a step that each rule
// decides, and steps on what is denied around each allow, which fail if it is widened.
// The expectations are the model's, for a run to confirm.
//
// Steps are looked for in one alternative of one rule at a time, and judged by the model's
// index, so the time is linear in the size of the policy.
package scaffold

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/probe"
)

const work = format.PlaceholderWork

// A plan is a specimen in the making.
type plan struct {
	*format.Policy
	// roots are the folders under work that the policy names.
	roots    []string
	fixtures fixtures
	// sparePort is one that no rule names. It stands for a listener's, which only a run knows.
	sparePort int
	// place is each rule's place in the policy, from 1.
	place map[*policy.Rule]int
	// lenient is the model without the denials that carve something out of an allow.
	lenient *policy.Policy
	// These cache operationsUnder, targetsDecidedBy and its searches, and openFolders.
	governed map[policy.Operation][]format.Operation
	decided  map[policy.Operation]map[*policy.Rule][]target
	classes  map[string][]target
	open     map[policy.Operation][]string

	steps  []*step
	stepOf map[policy.Question]*step
	// notes name the rules that have no step.
	notes []string
}

// A step is a candidate with the reasons that it was chosen.
type step struct {
	candidate
	// probe really tries it. Without one, the step is a sandbox_check.
	probe    *probe.Probe
	comments []string
}

// Specimen returns a specimen for the policy in paths, to be kept in dir.
func Specimen(paths []string, env format.Environment, dir string) ([]byte, error) {
	document, err := load.ReadAs(env.Format, paths)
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
	p := &plan{
		Policy:   compiled,
		fixtures: fixtures{work: policy.Directory},
		place:    map[*policy.Rule]int{},
		governed: map[policy.Operation][]format.Operation{},
		decided:  map[policy.Operation]map[*policy.Rule][]target{},
		classes:  map[string][]target{},
		open:     map[policy.Operation][]string{},
		stepOf:   map[policy.Question]*step{},
	}
	if p.Pledge != nil {
		p.Params = nil // They only set ${HOME}, which has been substituted.
		for _, unveiled := range p.Pledge.Unveiled {
			p.addRoot(unveiled.Path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		p.addRoot(p.Params[name])
	}
	if p.Settings != nil && p.Settings.Unconfined {
		p.notes = append(p.notes, "These settings confine nothing, so no step here shows that anything is protected.")
	}
	p.survey()
	p.addSteps()
	return p.write(dir)
}

// survey learns what must be known of all the rules before any gets a step.
func (p *plan) survey() {
	var lenient []*policy.Rule
	namedPorts := map[int]bool{}
	for i, rule := range p.Model.Rules() {
		p.place[rule] = i + 1
		if rule.Verdict == policy.Allow || rule.Operation == defaultOperation && rule.Filter == nil {
			lenient = append(lenient, rule)
		}
		for _, leaf := range policy.Leaves(rule.Filter) {
			switch f := leaf.Filter.(type) {
			case policy.Address:
				namedPorts[f.Port] = true
			case policy.Host:
				namedPorts[int(f.Pattern.Port)] = true
			case policy.Text:
				// What a tool protects by itself gets no step, and so needs no folder.
				if p.Settings == nil || rule.Pos.Line != 0 {
					p.addFolderOf(f)
				}
			}
		}
	}
	p.lenient = p.Model.WithRules(lenient)
	for p.sparePort = 49157; namedPorts[p.sparePort]; {
		p.sparePort++
	}
}

// addFolderOf makes the folder that a filter implies, before a step can take its name for a file.
func (p *plan) addFolderOf(f policy.Text) {
	name := f.Value
	if f.Match != policy.Subpath {
		name = path.Dir(name)
	}
	if name = path.Clean(name); f.Key == policy.PathKey && printable(name) {
		p.fixtures.add(name, policy.Directory)
	}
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
	if name = filepath.Clean(name); inWork(name) && p.fixtures[name] == 0 {
		p.roots = append(p.roots, name)
		p.fixtures.add(name, policy.Directory)
	}
}

// add appends a step, or if the plan has it already, names the rule that decides it.
func (p *plan) add(next candidate, comment string) {
	if s := p.stepOf[next.Question]; s != nil {
		if !slices.Contains(s.comments, comment) && comment == cite(next.Rule) {
			s.comments = append(s.comments, comment)
		}
		return
	}
	if file := next.Resolution; file != nil && file.Exists {
		p.fixtures.add(file.Path, file.Vnode)
	}
	s := &step{next, p.probeFor(next), []string{comment}}
	p.steps, p.stepOf[next.Question] = append(p.steps, s), s
}

// cite gives a rule's place and its text.
func cite(rule *policy.Rule) string {
	if rule.Pos.Line == 0 {
		return rule.Text
	}
	const longest = 400 // more than a comment shows
	return where(rule) + ": " + strings.ToValidUTF8(rule.Text[:min(len(rule.Text), longest)], "")
}

func where(rule *policy.Rule) string {
	return fmt.Sprintf("%s:%d", filepath.Base(rule.Pos.File), rule.Pos.Line)
}
