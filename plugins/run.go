package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/plugins/internal/scratch"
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

// A run is one specimen, in the runner.
type run struct {
	backend     Backend
	description Description
	probes      probeSet
	request     *runnerv1.RunRequest
	// send ends the run's context when it fails.
	send func(*runnerv1.RunResponse)
	// standby returns nil unless a worker is already waiting.
	standby func() *standby

	dir     *scratch.Dir
	sandbox *Sandbox
	// launcher is nil when the back end confines the worker.
	launcher *launcher
	// worker is nil after a fatal step, until another is needed.
	worker *workerProcess
	// replays are the attempts that a fresh worker repeats first.
	replays   []*runnerv1.Attempt
	logStatus string
	// unopened are the indexes of the ports that are still to open.
	unopened []int
}

// execute runs the specimen. By its return the workers and ${WORK} are gone.
func (r *run) execute(ctx context.Context) (err error) {
	launches := len(r.request.GetPolicy().GetLauncher()) > 0 && !r.predictOnly()
	if launches && !r.description.Launchers {
		return badRequest(fmt.Errorf("runner %s takes no launcher", r.description.Name))
	}
	if name := r.request.GetPolicy().GetFormat(); !slices.Contains(r.description.Formats, name) && (!launches || name != format.None) {
		return badRequest(fmt.Errorf("runner %s does not read the policy format %q: it reads %s",
			r.description.Name, name, strings.Join(r.description.Formats, ", ")))
	}
	if hasHosts := len(r.request.GetFixtures().GetHosts()) > 0; hasHosts && !r.description.Hosts {
		return badRequest(fmt.Errorf("runner %s cannot honour fixtures.hosts", r.description.Name))
	} else if hasHosts && launches {
		return badRequest(errors.New("fixtures.hosts cannot go with a launcher, which would ask a real resolver for the names"))
	}
	if err := r.checkDebugging(); err != nil {
		return err
	}
	if r.dir, err = scratch.Make(r.request.GetOptions().GetScratchDir()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.dir.Close()) }()
	if err := r.dir.MakeFixtures(ctx, r.request); err != nil {
		return badRequest(err)
	}
	if err := r.validate(); err != nil {
		return badRequest(err)
	}
	if r.sandbox, err = r.backend.Prepare(ctx, &Job{Request: r.request, WorkDir: r.dir.Path, Hosts: r.dir.Hosts}); err != nil {
		return asApplyFailure(err)
	}
	if r.sandbox == nil {
		return asApplyFailure(errors.New("the back end prepared no sandbox"))
	}
	if r.sandbox.Close != nil {
		defer r.sandbox.Close()
	}
	if launches {
		if err := r.prepareLauncher(); err != nil {
			return err
		}
	}
	defer r.stopWorker()
	r.announce()
	r.admitPorts()
	return r.runSteps(ctx)
}

func (r *run) predictOnly() bool { return r.request.GetOptions().GetPredictOnly() }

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

func (r *run) runSteps(ctx context.Context) error {
	// Even a plan with no attempt shows whether the policy can be applied.
	if !r.predictOnly() {
		if err := r.firstWorker(ctx); err != nil {
			return err
		}
		if r.sandbox.Log != nil {
			r.logStatus = "captured"
		} else if r.wantsLog() {
			r.logStatus = "requested_unavailable"
		}
	}
	collect := r.sandbox.CollectLog != nil && r.wantsLog()
	var results []*runnerv1.StepResult
	for _, step := range r.request.GetSteps() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		result, err := r.runStep(ctx, step)
		if result != nil {
			r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Step{Step: result}})
		}
		if err != nil {
			return fmt.Errorf("step %q: %w", step.GetId(), err)
		}
		if collect {
			results = append(results, result)
		}
	}
	r.stopWorker()
	if !r.predictOnly() {
		r.forwardLog(nil)
	}
	if collect {
		var events []*runnerv1.LogEvent
		events, r.logStatus = r.sandbox.CollectLog(ctx, results)
		for _, event := range events {
			r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Log{Log: event}})
		}
	}
	return nil
}

func (r *run) wantsLog() bool { return !r.predictOnly() && !r.request.GetOptions().GetNoLogCapture() }
