package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// The outcomes of runs and of attempts.
const (
	outcomeOK           = "ok"
	outcomeKilled       = "killed"
	outcomeUnsupported  = "unsupported"
	outcomeApplyFailed  = "sandbox_apply_failed"
	outcomeRunnerFailed = "runner_failed"
)

// outcomeOf returns the outcome that an error names. A plugin names it with a Failure,
// and our own code may also do so with a diagnostic's code.
func outcomeOf(err error, otherwise string) string {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return cmp.Or(failure.Outcome, otherwise)
	}
	if diagnostic, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return cmp.Or(diagnostic.Code, otherwise)
	}
	return otherwise
}

func badRequest(err error) error { return &Failure{Outcome: diag.BadRequest, Err: err} }

// asApplyFailure gives a back end's error the outcome that it has by default.
func asApplyFailure(err error) error {
	return &Failure{Outcome: outcomeOf(err, outcomeApplyFailed), Err: err}
}

const logCaptured = "captured"

// A run is one policy and its worker: all of a specimen, or one of its actors.
type run struct {
	*plan
	// request has only this run's policy, entitlements and steps.
	request *runnerv1.RunRequest

	sandbox *Sandbox
	// closeSandbox is the back end's, even when a launcher's sandbox has replaced that.
	closeSandbox func()
	// launcher is nil when the back end confines the worker.
	launcher *launcher
	// worker is nil after a fatal step, until another is needed.
	worker *workerProcess
	// badEnd is empty unless a worker has ended other than by itself, and then says how.
	badEnd string
	// replays are the attempts that a fresh worker repeats first.
	replays []*runnerv1.Attempt
	wallet
	// results are kept only for [Sandbox.CollectLog].
	results []*runnerv1.StepResult
	// unopened are the indexes of the ports that are still to open.
	unopened []int
}

func (r *run) launches() bool {
	return len(r.request.GetPolicy().GetLauncher()) > 0 && !r.predictOnly()
}

// admit refuses what this runner cannot do, before anything is made.
func (r *run) admit() error {
	launches := r.launches()
	if launches && !r.description.Launchers {
		return badRequest(fmt.Errorf("runner %s takes no launcher", r.description.Name))
	}
	name := r.request.GetPolicy().GetFormat()
	if readable := slices.Contains(r.description.Formats, name) || launches && name == format.None; !readable && !r.request.Unapplied() {
		return badRequest(fmt.Errorf("runner %s does not read the policy format %q: it reads %s",
			r.description.Name, name, strings.Join(r.description.Formats, ", ")))
	}
	if hasHosts := len(r.request.GetFixtures().GetHosts()) > 0; hasHosts && !r.description.Hosts {
		return badRequest(fmt.Errorf("runner %s cannot honour fixtures.hosts", r.description.Name))
	} else if hasHosts && (launches || r.request.Unapplied()) {
		return badRequest(errors.New("fixtures.hosts cannot go with a launcher or an unapplied actor, which would ask a real resolver for the names"))
	}
	// macOS reads entitlements from the binary, and a worker is a process of the runner's own.
	if runtime.GOOS == "darwin" && !r.predictOnly() && len(r.request.GetEntitlements()) < len(r.whole.GetEntitlements()) {
		return badRequest(fmt.Errorf("it is unentitled, but on macOS every worker of runner %s has that runner's entitlements\nhint: use a runner that has none", r.description.Name))
	}
	return r.checkDebugging()
}

// prepare sets r.sandbox, once the fixtures exist.
func (r *run) prepare(ctx context.Context) (err error) {
	if err := r.validate(); err != nil {
		return badRequest(err)
	}
	if r.request.Unapplied() {
		r.sandbox = noSandbox()
		return nil
	}
	if r.sandbox, err = r.backend.Prepare(ctx, &Job{Request: r.request, WorkDir: r.dir.Path, Hosts: r.dir.Hosts}); err != nil {
		return asApplyFailure(err)
	}
	if r.sandbox == nil {
		return asApplyFailure(errors.New("the back end prepared no sandbox"))
	}
	r.closeSandbox = r.sandbox.Close
	if r.launches() {
		return r.prepareLauncher()
	}
	return nil
}

func (r *run) close() {
	r.stopWorker()
	if r.closeSandbox != nil {
		r.closeSandbox()
	}
}

// call is an attempt as the runner's side of a probe sees it.
func (r *run) call(attempt *runnerv1.Attempt) *Call {
	view := tree.View{Dir: r.dir.Path}
	if r.worker != nil {
		view.Pid = r.worker.Pid
	}
	return &Call{Attempt: attempt, Result: &runnerv1.AttemptResult{}, view: view, hosts: r.dir.Hosts}
}

// validate refuses a malformed step, and fills in each attempt's kind.
func (r *run) validate() error {
	for _, step := range r.request.GetSteps() {
		attempt := step.GetAttempt()
		if attempt == nil && step.GetQuery() == nil && step.GetNever() == nil {
			return fmt.Errorf("step %q has neither an attempt nor a query", step.GetId())
		}
		if attempt.GetExtension() != nil {
			if err := r.validateExtension(attempt); err != nil {
				return fmt.Errorf("step %q: %s: %w", step.GetId(), attempt.Action, err)
			}
			continue
		}
		probe := r.probes.find(attempt)
		if attempt == nil || probe == nil {
			continue
		}
		attempt.Kind = probe.Kind
		if probe.Validate == nil {
			continue
		}
		if err := probe.Validate(r.call(attempt)); err != nil {
			return fmt.Errorf("step %q: %s: %w", step.GetId(), attempt.Action, err)
		}
	}
	return nil
}

func (r *run) announce() {
	prepared := &runnerv1.Prepared{
		ActorId:     r.actorID(),
		WorkDir:     r.dir.Path,
		Fidelity:    r.sandbox.Fidelity,
		Enforcement: r.sandbox.Enforcement,
		Warnings:    r.sandbox.Warnings,
		Variables:   r.dir.Variables,
		Rules:       r.sandbox.Rules,
	}
	if r.predictOnly() {
		prepared.Fidelity = runnerv1.Fidelity_FIDELITY_MODELLED
	}
	for _, errno := range r.sandbox.DenialErrnos {
		prepared.DenialErrnos = append(prepared.DenialErrnos, unix.ErrnoName(errno))
	}
	r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Prepared{Prepared: prepared}})
}

// begin starts the first worker. Even a plan with no attempt shows whether the policy can be applied.
func (r *run) begin(ctx context.Context) error {
	if r.predictOnly() {
		return nil
	}
	if err := r.firstWorker(ctx); err != nil {
		return err
	}
	switch {
	case r.sandbox.Log != nil:
		r.noteLogStatus(logCaptured)
	case r.wantsLog() && !r.collectsLog() && !r.request.Unapplied():
		r.noteLogStatus("requested_unavailable")
	}
	return nil
}

// finish ends the worker after the plan's last step, and sends the rest of the log.
func (r *run) finish(ctx context.Context) {
	r.stopWorker()
	if !r.predictOnly() {
		r.forwardLog(nil)
	}
	if r.collectsLog() {
		events, status := r.sandbox.CollectLog(ctx, r.results)
		r.noteLogStatus(status)
		for _, event := range events {
			r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Log{Log: event}})
		}
	}
}

func (r *run) collectsLog() bool { return r.sandbox.CollectLog != nil && r.wantsLog() }

// asksSystem reports whether the back end may ask the system about the worker, even in a step with no attempt.
func (r *run) asksSystem() bool {
	return !r.predictOnly() && r.sandbox.Fidelity == runnerv1.Fidelity_FIDELITY_NATIVE
}
