package adapter

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

// narrowing is the action of a step that calls pledge again, with fewer promises.
const narrowing = "pledge"

func narrowingProbe() plugins.Probe {
	parse := func(c *plugins.Call) error {
		_, err := pledge.Parse(c.Target)
		return err
	}
	narrow := func(c *plugins.Call) error {
		promises, _ := pledge.Parse(c.Target) // the step has been validated
		return launch.Narrow(promises)
	}
	return plugins.Probe{Kind: narrowing, Action: narrowing, Replay: true, Method: "parsed", Validate: parse, Control: parse, Attempt: narrow}
}

func narrowings(request *runnerv1.RunRequest) (all []pledge.Promises) {
	for _, step := range request.GetSteps() {
		if attempt := step.GetAttempt(); attempt.GetAction() == narrowing {
			promises, _ := pledge.Parse(attempt.GetTarget()) // the step has been validated
			all = append(all, promises)
		}
	}
	return all
}

// unpledgedCommands warns that, as on OpenBSD, only execpromises bind a command.
func unpledgedCommands(request *runnerv1.RunRequest) []string {
	if spec := request.GetPolicy().GetPledge(); spec == nil || spec.Execpromises != nil {
		return nil
	}
	for _, step := range request.GetSteps() {
		if step.GetAttempt().GetAction() == "run" {
			return []string{fmt.Sprintf("the policy has no execpromises, so neither promises nor unveil bind the command of step %q", step.GetId())}
		}
	}
	return nil
}

// predictNarrowing also makes the model follow the worker.
func (m *model) predictNarrowing(promises string) *runnerv1.Prediction {
	wanted, _ := pledge.Parse(promises) // the step has been validated
	held := m.Pledge.Promises
	rule := &policy.Rule{Verdict: policy.Allow, Text: pledge.ErrWiden.Error()}
	next, err := held.Narrow(wanted)
	if err != nil {
		rule.Verdict, rule.Text = policy.Deny, fmt.Sprintf("%v, and %q is not held", err, wanted&^held)
	}
	m.Pledge = new(*m.Pledge) // the back end has the original
	m.Pledge.Promises = next
	m.Model, m.first = m.Pledge.Policy(), m.Pledge.Promised(next)
	return prediction(policy.Decision{Verdict: rule.Verdict, Rule: rule, Operation: narrowing}, promises)
}
