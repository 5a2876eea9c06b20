package scaffold

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

const heading = "Each step expects what the policy does today. Check that it is what you meant."

// withVariables writes text so that a specimen's substitution gives it back.
func withVariables(text string) string { return nameWork(format.Escape(text)) }

func nameWork(text string) string { return strings.ReplaceAll(text, work, "${WORK}") }

// write returns the plan as a specimen that is to be kept in dir.
func (p *plan) write(dir string) ([]byte, error) {
	document, files, err := p.documentIn(dir)
	if err != nil {
		return nil, err
	}
	s := specimens.Specimen{Policy: policywire.Encode(document), Fixtures: p.fixtures.written()}
	layout := specimens.Layout{PolicyFiles: files, Steps: map[int][]string{}}
	layout.Header = envelope.Map(append([]string{heading}, slices.Compact(p.notes)...), nameWork)
	counts := map[string]int{}
	for i, step := range p.steps {
		verdict := step.Verdict.String()
		name := strings.TrimSuffix(step.Question.Operation, "*") + "-" + verdict
		counts[name]++
		written := &runnerv1.Step{Id: fmt.Sprintf("%s-%d", name, counts[name])}
		switch target := withVariables(step.Question.Target); {
		case step.probe == nil:
			written.Query = &runnerv1.Query{Operation: step.Question.Operation, FilterKind: step.Question.Kind, FilterValue: target}
		case step.Question.Target == p.listenerAddress():
			listener := addListener(s.Fixtures, strings.TrimPrefix(step.Question.Kind, "remote_"))
			written.Attempt = &runnerv1.Attempt{Action: step.probe.Action, Target: "${" + listener + "}"}
		case step.Subject.HostName() != "":
			addHost(s.Fixtures, step.Subject.HostName())
			fallthrough
		default:
			written.Attempt = &runnerv1.Attempt{Action: step.probe.Action, Target: target}
		}
		s.Steps = append(s.Steps, specimens.Step{Step: written, Expect: &specimens.Expectation{Verdict: verdict}})
		if i == 0 || !slices.Equal(step.comments, p.steps[i-1].comments) {
			layout.Steps[i] = envelope.Map(step.comments, nameWork)
		}
	}
	return s.YAML(layout)
}

// documentIn returns the policy for a specimen in dir, and the paths of its files from there.
// A policy that has no file of its own is copied.
func (p *plan) documentIn(dir string) (d format.Document, files []string, err error) {
	d = format.Document{Format: p.Format.Name, Launcher: p.Document.Launcher, Params: map[string]string{}}
	for name, value := range p.Params {
		d.Params[name] = withVariables(value)
	}
	if spec := p.Document.Pledge; spec != nil {
		d.Pledge = &pledge.Spec{Promises: spec.Promises, ExecPromises: spec.ExecPromises}
		for _, u := range spec.Unveil {
			d.Pledge.Unveil = append(d.Pledge.Unveil, pledge.Path{Name: withVariables(p.absolute(u.Name)), Letters: u.Letters})
		}
	}
	for _, source := range p.Document.Sources {
		if strings.HasSuffix(source.Name, "#policy.source") || strings.HasSuffix(source.Name, "#policy.sbpl_source") || load.AugmentName(source) != "" {
			d.Sources = append(d.Sources, source)
			continue
		}
		name, err := filepath.Rel(p.absolute(dir), p.absolute(source.Name))
		if err != nil {
			return d, nil, err
		}
		files = append(files, name)
	}
	return d, files, nil
}

func (p *plan) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(p.Environment.Dir, name)
}
