package adapter

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policywire"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A model predicts the steps of one run.
type model struct {
	*format.Policy
	// workDir is where ${WORK} is on this machine.
	workDir string
	// policy decides attempts. For a pledge it is unveil's half, and first has the
	// promises, which the kernel checks before it looks at a path.
	policy, first *policy.Policy
	// issues is set if a step issues a sandbox extension.
	issues bool
	// stricter, if set, says why the back end may refuse an action.
	stricter func(policy.Action) string
}

// compile takes imports from the request. No file on the runner's machine but the
// system's own profiles is within a policy's reach.
func compile(job *plugins.Job) (*format.Policy, error) {
	request, system := job.Request, host.OS()
	if request.GetOptions().GetPredictOnly() {
		system = cmp.Or(request.GetOptions().GetPredictOs(), system)
	}
	params := map[string]string{}
	for name, value := range request.GetPolicy().GetParams() {
		params[name] = respell(value, system, job.WorkDir)
	}
	work := host.PhysicalOn(system, job.WorkDir)
	return load.Compile(policywire.Decode(request.GetPolicy()), format.Environment{
		OS: system, Params: params, Work: work, Dir: work, Lookup: host.LookupFor(system, job.WorkDir),
		Import: load.NoFiles, Entitlements: policywire.Entitlements(request.GetEntitlements()),
	})
}

// respell keeps ${WORK} and ${HOME} physical on the system that is asked about.
func respell(text, system, workDir string) string {
	if system == host.OS() {
		return text
	}
	if home := host.Fallbacks()["HOME"]; !policy.Within(text, workDir) && policy.Within(text, home) {
		return host.PhysicalOn(system, home) + text[len(home):]
	}
	return strings.ReplaceAll(text, workDir, host.PhysicalOn(system, workDir))
}

func (m *model) respell(text string) string { return respell(text, m.Environment.OS, m.workDir) }

func newModel(p *format.Policy, workDir string) *model {
	m := &model{Policy: new(*p), workDir: workDir, policy: p.Model}
	switch {
	case p.Pledge != nil:
		m.policy, m.first = p.Pledge.Veil(), p.Pledge.Promised(p.Pledge.Promises)
	case p.Model == nil:
		// It predicts nothing, but still names the operations that each attempt needs.
		m.policy = sbpl.Model(nil, p.Environment.OS)
	}
	return m
}

func (m *model) warnings() (warnings []string) {
	for _, w := range m.Diagnostics {
		if w.Severity == diag.Warning {
			warnings = append(warnings, fmt.Sprintf("%s:%d: %s", w.Pos.File, w.Pos.Line, w.Message))
		}
	}
	for _, dead := range m.DeadDenies() {
		warnings = append(warnings, fmt.Sprintf("%s:%d: %s [%s]; %s", dead.Pos.File, dead.Pos.Line, dead.Message, dead.Code, dead.Hint))
	}
	return warnings
}

// rules lists each written rule once, however many operations it names, and each entry of a host list.
func (m *model) rules() []*runnerv1.Rule {
	var rules []*runnerv1.Rule
	seen := map[diag.Position]bool{}
	for _, rule := range cmp.Or(m.Model, m.policy).Rules() {
		if _, isHost := rule.HostPattern(); (isHost || !seen[rule.Pos]) && !rule.IsEmptyList() {
			seen[rule.Pos] = true
			rules = append(rules, wireRule(rule))
		}
	}
	return rules
}

func wireRule(rule *policy.Rule) *runnerv1.Rule {
	return &runnerv1.Rule{File: rule.Pos.File, Line: int32(rule.Pos.Line), Text: rule.Text}
}
