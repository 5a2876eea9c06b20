package adapter

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

// A model is a compiled policy, with the view of the files that it predicts on.
type model struct {
	policy *policy.Policy
	// first, if set, is asked about all that an attempt needs before policy is.
	first    *policy.Policy
	system   string
	workDir  string
	home     string
	lookup   policy.PathLookup
	warnings []string
	// foreign is set for a prediction about another system than this one.
	foreign bool
	// program is set for a run under libsandbox.
	program *seatbelt.Program
	// stricter, if set, says why the back end may refuse one of these actions.
	stricter func(actions []policy.Action) string
}

func newModel(job *plugins.Job) *model {
	request := job.Request
	m := &model{system: host.OS(), workDir: job.WorkDir}
	if request.GetOptions().GetPredictOnly() {
		m.system = cmp.Or(request.GetOptions().GetPredictOs(), m.system)
		m.foreign, m.home = m.system != host.OS(), host.Fallbacks()["HOME"]
	}
	m.lookup = host.LookupFor(m.system, job.WorkDir)
	return m
}

// respell keeps ${WORK} and ${HOME} physical on the system that is asked about.
func (m *model) respell(text string) string {
	if !m.foreign {
		return text
	}
	if !policy.Within(text, m.workDir) && policy.Within(text, m.home) {
		return host.PhysicalOn(m.system, m.home) + text[len(m.home):]
	}
	return strings.ReplaceAll(text, m.workDir, host.PhysicalOn(m.system, m.workDir))
}

func compile(job *plugins.Job) (*model, error) {
	m, request := newModel(job), job.Request
	var sources []sbpl.Source
	for _, source := range request.GetPolicy().GetSources() {
		sources = append(sources, sbpl.Source{Name: source.GetName(), Text: source.GetText()})
	}
	entitlements := map[string]sbpl.Entitlement{}
	for _, e := range request.GetEntitlements() {
		entitlements[e.GetName()] = sbpl.Entitlement{Flag: e.GetFlag(), Values: e.GetValues()}
	}
	params := map[string]string{}
	for name, value := range request.GetPolicy().GetParams() {
		params[name] = m.respell(value)
	}
	evaluate := sbpl.Compile
	if m.system == "macos" && !request.GetOptions().GetPredictOnly() {
		evaluate = m.link
	}
	profile, err := evaluate(sources, sbpl.Options{
		Params:       params,
		Fallbacks:    host.FallbacksOn(m.system),
		Implicit:     map[string]string{"WORK": m.respell(job.WorkDir)},
		OS:           m.system,
		Import:       shipped(request.GetPolicy().GetImports(), m.system),
		Entitlements: entitlements,
	})
	if failure, ok := errors.AsType[*sbpl.Error](err); ok {
		return nil, &plugins.Failure{Outcome: failure.Code, Err: err}
	} else if err != nil {
		return nil, &plugins.Failure{Outcome: "bad_policy", Err: err}
	}
	m.policy = profile.Policy
	for _, w := range profile.Warnings {
		m.warnings = append(m.warnings, text(fmt.Sprintf("%s:%d: %s; %s", w.Pos.File, w.Pos.Line, w.Message, w.Hint)))
	}
	return m, nil
}

// shipped answers imports from the request, and else from this system's own
// profiles if the model is of this system. No other file on the runner's machine is
// within a profile's reach.
func shipped(imports []*runnerv1.Import, system string) func(from, name string) (string, []byte, error) {
	return func(from, name string) (string, []byte, error) {
		for _, i := range imports {
			if i.GetFrom() == from && i.GetName() == name {
				return i.GetSource().GetName(), i.GetSource().GetText(), nil
			}
		}
		if system != host.OS() {
			return "", nil, fs.ErrNotExist
		}
		return host.SystemImporter()(from, name)
	}
}

// rules lists each written rule once, however many operations it names.
func (m *model) rules() []*runnerv1.Rule {
	var rules []*runnerv1.Rule
	seen := map[diag.Position]bool{}
	for _, rule := range m.policy.Rules() {
		if !seen[rule.Pos] {
			seen[rule.Pos] = true
			rules = append(rules, wireRule(rule))
		}
	}
	return rules
}

func wireRule(rule *policy.Rule) *runnerv1.Rule {
	return &runnerv1.Rule{File: text(rule.Pos.File), Line: int32(rule.Pos.Line), Text: text(rule.Text)}
}
