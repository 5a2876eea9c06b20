package adapter

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/internal/version"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Pledge returns the back end of the pledge runner.
func Pledge() plugins.Backend { return pledger{} }

type pledger struct{}

const narrowing = "pledge"

func (pledger) Describe() plugins.Description {
	return plugins.Description{
		Name: "pledge", Version: version.Version, Formats: []string{"pledge"}, Diagnose: diagnosePledge,
		Probes: []plugins.Probe{{
			Kind: narrowing, Action: narrowing, Replay: true, Method: "parsed",
			Validate: parsePromises, Control: parsePromises,
			Attempt: func(c *plugins.Call) error {
				promises, err := pledge.Parse(c.Target)
				if err != nil {
					return err
				}
				return narrow(promises)
			},
		}},
	}
}

func parsePromises(c *plugins.Call) error {
	_, err := pledge.Parse(c.Target)
	return err
}

func (pledger) Prepare(_ context.Context, job *plugins.Job) (*plugins.Sandbox, error) {
	m := &pledgeModel{model: newModel(job)}
	var err error
	m.pledge, err = pledge.Compile(specOf(job.Request.GetPolicy().GetPledge()), pledge.Options{Lookup: m.lookup, Dir: job.WorkDir})
	if problem, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return nil, &plugins.Failure{Outcome: problem.Code, Err: err}
	} else if err != nil {
		return nil, err
	}
	m.policy, m.held = m.pledge.Policy(), m.pledge.Promises
	sandbox := &plugins.Sandbox{
		Fidelity: runnerv1.Fidelity_FIDELITY_MODELLED, Rules: m.rules(), Predict: m.predict,
		DenialErrnos: []syscall.Errno{syscall.ENOENT, syscall.EACCES, syscall.ENOSYS, syscall.EPERM},
		DenySignals:  []syscall.Signal{syscall.SIGABRT},
	}
	for _, warning := range m.pledge.Warnings {
		sandbox.Warnings = append(sandbox.Warnings, text(warning.Error()))
	}
	m.policy, m.first = m.pledge.Veil(), m.pledge.Promised(m.held)
	if job.Request.GetOptions().GetPredictOnly() {
		return sandbox, nil
	}
	return sandbox, enforcePledge(m.pledge, job.Request, sandbox)
}

func (pledger) Apply(worker *plugins.Worker) error { return applyPledge(worker) }

func specOf(written *runnerv1.Pledge) pledge.Spec {
	if written == nil {
		return pledge.Spec{}
	}
	spec := pledge.Spec{Promises: written.Promises, ExecPromises: written.Execpromises, File: written.File, Line: int(written.Line)}
	for _, u := range written.Unveil {
		spec.Unveil = append(spec.Unveil, pledge.Path{Name: u.Path, Letters: u.Permissions, Line: int(u.Line)})
	}
	return spec
}

// A pledgeModel follows a plan's narrowing of its promises.
type pledgeModel struct {
	*model
	pledge *pledge.Pledge
	held   pledge.Promises
}

func (m *pledgeModel) predict(step *runnerv1.Step, result *runnerv1.StepResult) {
	if attempt := step.GetAttempt(); attempt.GetAction() == narrowing {
		result.Model = m.predictNarrowing(attempt.GetTarget())
	} else {
		m.predictAttempt(attempt, result)
	}
	query := step.GetQuery()
	if query == nil {
		return
	}
	question, known := pledge.Ask(query.GetOperation())
	subject, _, err := policy.ParseSubject(question.Like, query.GetFilterKind(), query.GetFilterValue())
	if !known {
		err = fmt.Errorf("a pledge policy has no operation %q", query.GetOperation())
	}
	if err != nil {
		result.Check = failedCheck(query, err)
		return
	}
	if subject.Bare = false; subject.Path != "" {
		subject.Path = m.physical(subject.Path, true).Path
	}
	var asked []probe.Need
	for _, action := range question.Actions {
		asked = append(asked, probe.Need{Action: action, Subject: subject})
	}
	decision, _ := m.decide(asked)
	_, value := subject.Describe()
	if result.Check = answer(query, decision, value); result.Model == nil {
		result.Model = prediction(decision, value)
	}
}

func (m *pledgeModel) predictNarrowing(promises string) *runnerv1.Prediction {
	wanted, _ := pledge.Parse(promises) // the step has been validated
	rule := &policy.Rule{Verdict: policy.Allow, Text: pledge.ErrWiden.Error()}
	next, err := m.held.Narrow(wanted)
	if err != nil {
		rule.Verdict, rule.Text = policy.Deny, fmt.Sprintf("%v, and %q is not held", err, wanted&^m.held)
	}
	m.held, m.first = next, m.pledge.Promised(next)
	return prediction(policy.Decision{Verdict: rule.Verdict, Rule: rule, Operation: narrowing}, promises)
}
