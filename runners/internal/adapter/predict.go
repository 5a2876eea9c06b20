package adapter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

var wireDecisions = [...]runnerv1.Decision{
	policy.Allow:   runnerv1.Decision_DECISION_ALLOW,
	policy.Deny:    runnerv1.Decision_DECISION_DENY,
	policy.Unknown: runnerv1.Decision_DECISION_UNKNOWN,
}

// predict fills in what the model says of a step, before it is attempted.
func (m *model) predict(step *runnerv1.Step, result *runnerv1.StepResult) {
	switch attempt := step.GetAttempt(); {
	case m.Pledge != nil && attempt.GetAction() == narrowing:
		result.Model = m.predictNarrowing(attempt.GetTarget())
	case isExtension(attempt, issuing):
		result.Model = m.predictIssue(attempt)
	default:
		m.predictAttempt(attempt, result)
	}
	if query := step.GetQuery(); query != nil {
		var asked *runnerv1.Prediction
		result.Check, asked = m.ask(query)
		if result.Model == nil {
			result.Model = asked
		}
	}
}

func (m *model) predictAttempt(attempt *runnerv1.Attempt, result *runnerv1.StepResult) {
	needs := m.needsOf(attempt)
	if len(needs) == 0 {
		return
	}
	decision, subject := m.decide(needs)
	kind, value := subject.Describe()
	result.Model = prediction(decision, value)
	query := &runnerv1.Query{Operation: string(decision.Operation), FilterKind: kind, FilterValue: value}
	result.Check = answer(query, decision, value)
	result.Stricter = m.whyStricter(needs, decision)
}

func (m *model) decide(needs []probe.Need) (policy.Decision, *policy.Subject) {
	decision, subject := decide(m.policy, needs)
	if m.first == nil {
		return decision, subject
	}
	// An allow that names a line says more than one that is built in.
	if earlier, its := decide(m.first, needs); earlier.Verdict != policy.Allow || decision.Verdict == policy.Allow && decision.Rule.Pos.Line == 0 {
		return earlier, its
	}
	return decision, subject
}

// decide returns the first denial, or else the first doubt, or else the rule
// that allows the attempt's own action.
func decide(p *policy.Policy, needs []probe.Need) (policy.Decision, *policy.Subject) {
	const incidental, allowed, doubted = 1, 2, 3
	var best policy.Decision
	var subject *policy.Subject
	bestRank := 0
	for i := range needs {
		decision := judge(p, &needs[i])
		rank := allowed
		switch {
		case decision.Verdict == policy.Deny:
			return decision, &needs[i].Subject
		case decision.Verdict == policy.Unknown:
			rank = doubted
		case needs[i].Incidental:
			rank = incidental
		}
		if rank > bestRank {
			best, subject, bestRank = decision, &needs[i].Subject, rank
		}
	}
	return best, subject
}

// judge does not look inside files and folders, so a verdict that turns on what one holds is unknown.
func judge(p *policy.Policy, need *probe.Need) policy.Decision {
	decision, examined := p.Judge(need.Action, &need.Subject), need.Subject
	if examined.Found = need.MayFind; examined.Found == "" {
		return decision
	}
	if other := p.Judge(need.Action, &examined); other.Verdict != decision.Verdict {
		if other.Verdict == policy.Deny {
			decision = other
		}
		decision.Verdict, decision.Why = policy.Unknown, turnsOnContents
	}
	return decision
}

const turnsOnContents = "the verdict turns on what is inside the thing that is moved"

func (m *model) whyStricter(needs []probe.Need, decision policy.Decision) string {
	switch {
	case m.stricter == nil || decision.Verdict == policy.Deny || decision.Why == turnsOnContents:
		return ""
	case decision.Verdict == policy.Unknown:
		return "what the model cannot decide is refused: " + decision.Why
	}
	// The attempt's own actions come last, and their reason is the likeliest.
	for _, need := range slices.Backward(needs) {
		if reason := m.stricter(need.Action); reason != "" {
			return reason
		}
	}
	return ""
}

func (m *model) lookUp(query *runnerv1.Query) (*format.Answer, error) {
	asked := *m.Policy
	asked.Model = cmp.Or(asked.Model, m.policy)
	return asked.Ask(policy.Question{Operation: query.GetOperation(), Kind: query.GetFilterKind(), Target: m.respell(query.GetFilterValue())})
}

// checkPaths refuses a plan with an attempt on a path that is plainly a slip.
func (m *model) checkPaths(steps []*runnerv1.Step) error {
	for _, step := range steps {
		attempt := step.GetAttempt()
		builtIn := probe.Of(attempt.GetKind(), attempt.GetAction())
		if builtIn == nil {
			continue
		}
		var err error
		if slices.Contains([]probe.Operand{probe.Path, probe.Program, probe.SocketPath}, builtIn.Target) {
			err = m.CheckPath(m.respell(attempt.GetTarget()))
		}
		if err == nil && builtIn.To == probe.SecondPath {
			err = m.CheckPath(m.respell(attempt.GetTo()))
		}
		if err != nil {
			return &plugins.Failure{Outcome: diag.BadRequest, Err: fmt.Errorf("step %q: %s: %w", step.GetId(), builtIn.Action, err)}
		}
	}
	return nil
}

// checkQueries refuses a plan with a query whose answer would say nothing about real calls.
// Any other fault in a query is only that step's, as the system may know what the model does not.
func (m *model) checkQueries(steps []*runnerv1.Step) error {
	for _, step := range steps {
		if step.GetQuery() == nil {
			continue
		}
		found, err := m.lookUp(step.GetQuery())
		// Beside an attempt, the verdict is the kernel's whatever the query leaves out.
		if err == nil && found.Exception != nil && step.GetAttempt() == nil {
			err = &format.VacuousError{
				Reason: fmt.Sprintf("with no target the answer for %s is %s, but real calls have one, and the rule at %s decides some otherwise",
					found.Question.Operation, found.Verdict, found.Exception.Pos),
				Hint: "add a filter with a kind and a value",
			}
		}
		if _, vacuous := errors.AsType[*format.VacuousError](err); vacuous {
			return &plugins.Failure{Outcome: diag.BadRequest, Err: fmt.Errorf("step %q: sandbox_check: %w", step.GetId(), err)}
		}
	}
	return nil
}

// ask answers a step's own query.
func (m *model) ask(query *runnerv1.Query) (*runnerv1.CheckResult, *runnerv1.Prediction) {
	found, err := m.lookUp(query)
	if err != nil {
		return failedCheck(query, err), nil
	}
	value := cmp.Or(found.Subject.Path, query.GetFilterValue())
	check := answer(query, found.Decision, value)
	if file := found.Resolution; file != nil {
		check.PathDiagnostics = &runnerv1.PathDiagnostics{Input: query.GetFilterValue()}
		if file.Exists {
			check.PathDiagnostics.RealpathResolved = new(file.Path)
		}
	}
	return check, prediction(found.Decision, value)
}

func failedCheck(query *runnerv1.Query, err error) *runnerv1.CheckResult {
	return &runnerv1.CheckResult{Query: query, Source: "model", Rc: -1, Error: strings.ReplaceAll(err.Error(), "\nhint: ", "; ")}
}

func answer(query *runnerv1.Query, decision policy.Decision, value string) *runnerv1.CheckResult {
	check := &runnerv1.CheckResult{
		Query: query, Source: "model", Decision: wireDecisions[decision.Verdict], EffectiveFilterValue: value,
	}
	if decision.Verdict != policy.Allow {
		check.Rc = 1
	}
	return check
}

func prediction(decision policy.Decision, target string) *runnerv1.Prediction {
	note := decision.Why
	if note == "" && sbpl.IsStandIn(decision.Rule.Pos.File) {
		note = "the rule is in a stand-in for a system profile; --import-path supplies the real one"
	}
	return &runnerv1.Prediction{
		Decision:  wireDecisions[decision.Verdict],
		Rule:      wireRule(decision.Rule),
		Operation: string(decision.Operation),
		Target:    target,
		Note:      note,
	}
}
