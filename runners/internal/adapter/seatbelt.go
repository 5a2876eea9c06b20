package adapter

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

// A witness gathers what macOS itself says about the steps of a run.
type witness struct {
	*model
	check                          func(pid int, query seatbelt.Query) (int32, syscall.Errno)
	firmlinks, logProgram, logLast string
	began                          time.Time
	// workers are the pids, the living one last.
	workers []int32
	// needed is what each step needed, with the files as they then stood.
	needed map[string][]probe.Need
}

// predict puts the answer of sandbox_check beside the model's. Where it has none
// the model's stays, with its own source.
func (w *witness) predict(step *runnerv1.Step, result *runnerv1.StepResult) {
	w.needed[step.GetId()] = w.needsOf(step.GetAttempt())
	w.model.predict(step, result)
	modelled := result.Check
	if w.Model == nil {
		result.Model = nil
	}
	if modelled == nil {
		return
	}
	asked := modelled.Query
	query, err := seatbelt.NewQuery(asked.GetOperation(), asked.GetFilterKind(), asked.GetFilterValue(), w.Environment.Dir)
	// An attempt's own path is physical, so a link there is itself the object.
	if _, notLink := os.Readlink(query.Value); step.GetQuery() == nil && query.Filter == seatbelt.PathFilter && notLink == nil {
		err = fmt.Errorf("sandbox_check would follow the link %q", query.Value)
	}
	if err == nil {
		result.Check = w.askSystem(asked, query)
	} else if w.Model == nil {
		result.Check = failedCheck(asked, err)
	}
	if asked.GetFilterKind() == "path" || modelled.PathDiagnostics != nil {
		result.Check.PathDiagnostics = w.diagnosePath(asked.GetFilterValue())
	}
}

func (w *witness) askSystem(asked *runnerv1.Query, query seatbelt.Query) *runnerv1.CheckResult {
	rc, errno := w.check(int(w.workers[len(w.workers)-1]), query)
	check := &runnerv1.CheckResult{
		Query: asked, Source: "sandbox_check", Rc: rc, EffectiveFilterValue: query.Value, FilterTypeId: new(int32(query.Filter)),
	}
	switch rc {
	case 0:
		check.Decision = runnerv1.Decision_DECISION_ALLOW
	case 1:
		check.Decision = runnerv1.Decision_DECISION_DENY
	default:
		check.Errno, check.Error = int32(errno), "sandbox_check: "+errno.Error()
	}
	return check
}

func (w *witness) diagnosePath(input string) *runnerv1.PathDiagnostics {
	file := w.Resolve(input, true)
	diagnostics := &runnerv1.PathDiagnostics{
		Input: input, FirmlinkResolved: seatbelt.Firmlinked(w.firmlinks, file.Path), DataVolumeForm: seatbelt.DataVolumeForm(file.Path),
	}
	if file.Exists {
		diagnostics.RealpathResolved = &file.Path
	}
	return diagnostics
}

// collectLog gives each event to the first step that it fits and that has none yet.
func (w *witness) collectLog(ctx context.Context, steps []*runnerv1.StepResult) ([]*runnerv1.LogEvent, string) {
	events, status := seatbelt.ReadLog(ctx, w.logProgram, seatbelt.LogStart(w.began, time.Now(), w.logLast), w.workers)
	steps = slices.Clone(steps)
	var wire []*runnerv1.LogEvent
	for _, event := range events {
		logged := &runnerv1.LogEvent{
			Pid: event.PID, Process: event.Process, Operation: event.Operation, Target: event.Target, Allowed: event.Allowed, RawLine: event.Line,
		}
		if i := slices.IndexFunc(steps, func(step *runnerv1.StepResult) bool { return w.fits(event, step) }); i >= 0 {
			logged.StepId = steps[i].GetStepId()
			steps = slices.Delete(steps, i, i+1)
		}
		wire = append(wire, logged)
	}
	return wire, status
}

// fits is strict, as a denial that is tied to a step decides its verdict: a step
// that would have failed anyway must not take a later step's.
func (w *witness) fits(event seatbelt.Event, step *runnerv1.StepResult) bool {
	const krNotPrivileged = 1100
	refused := step.GetControl().GetOk() || step.GetAttempt().GetKr() == krNotPrivileged
	succeeded := step.GetAttempt().GetOutcome() == "ok"
	if event.PID != step.GetWorkerPid() || event.Allowed && !succeeded || !event.Allowed && !refused {
		return false
	}
	if attempt := step.GetStep().GetAttempt(); isExtension(attempt, issuing) {
		subject := w.issueSubject(attempt)
		return event.Concerns(string(policy.IssueExtension), "path", "target:"+subject.Path+" extension-class:"+subject.Name)
	}
	for _, need := range w.needed[step.GetStepId()] {
		kind, value := need.Subject.Describe()
		for _, operation := range w.policy.Needs(need.Action) {
			if event.Concerns(string(operation), kind, value) {
				return true
			}
		}
	}
	return false
}
