package plugins

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/plugins/internal/scratch"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// runStep returns a result, an error that ends the run, or both.
func (r *run) runStep(ctx context.Context, step *runnerv1.Step) (*runnerv1.StepResult, error) {
	attempt := step.GetAttempt()
	probe := r.probes.find(attempt)
	wanted := attempt != nil && !r.predictOnly()
	// A native back end may ask the system about the worker, also with no attempt.
	if wanted && probe != nil || !r.predictOnly() && r.sandbox.Fidelity == runnerv1.Fidelity_FIDELITY_NATIVE {
		if err := r.ensureWorker(ctx); err != nil {
			return nil, err
		}
	}
	if wanted && probe != nil && slices.Contains(r.request.GetOptions().GetBreakAt(), step.GetId()) {
		if err := r.awaitDebugger(ctx, step.GetId(), nil); err != nil {
			return nil, err
		}
	}
	result := &runnerv1.StepResult{StepId: step.GetId(), Step: step}
	if r.sandbox.Predict != nil {
		r.sandbox.Predict(step, result)
	}
	if !wanted {
		return result, nil
	}
	if probe == nil {
		result.Attempt = &runnerv1.AttemptResult{
			Outcome: outcomeUnsupported,
			Rc:      1,
			Error:   fmt.Sprintf("runner %s cannot attempt %q on this system", r.description.Name, attempt.Action),
		}
		return result, nil
	}
	call := r.call(attempt)
	if result.NotRun = r.guard(probe, call); result.NotRun != "" {
		return result, nil
	}
	return r.attempt(ctx, probe, call, result)
}

func (r *run) attempt(ctx context.Context, probe *Probe, call *Call, result *runnerv1.StepResult) (*runnerv1.StepResult, error) {
	var normalized string
	if probe.Path != nil {
		normalized = probe.Path(call)
	}
	stray := strayPath(probe, call)
	order := call.Attempt
	if order.To == "" && probe.defaultTo != nil {
		order = proto.CloneOf(order)
		order.To = probe.defaultTo(call)
	}

	result.WorkerPid = int32(r.worker.Pid)
	reply, err := r.worker.attempt(ctx, result.StepId, order)
	if err != nil {
		r.dismissWorker()
		return nil, errors.Join(err, removeStray(stray, probe.moves))
	}
	result.Attempt, result.DenySignal = reply.Attempt, reply.DenySignal
	result.Attempt.NormalizedPath = normalized
	outcome := result.Attempt.Outcome
	// After a plain failure, whatever is at that path is someone else's.
	if outcome == outcomeOK || outcome == outcomeKilled {
		err = removeStray(stray, probe.moves)
	}
	if outcome != outcomeOK && outcome != outcomeUnsupported {
		result.Control = probe.control(call)
	}
	if outcome == outcomeOK && probe.Replay {
		r.replays = append(r.replays, order)
	}
	r.forwardLog(result.StepId)
	return result, err
}

// guard returns the reason not to make an attempt, if there is one.
func (r *run) guard(probe *Probe, call *Call) string {
	if probe.Alters == nil || r.request.GetOptions().GetAllowDestructive() {
		return ""
	}
	for _, path := range probe.Alters(call) {
		if !call.view.Holds(path) && !absent(path) {
			return fmt.Sprintf("%s would alter %q, which is outside ${WORK}: use a fixture, or pass --allow-destructive",
				call.Action, path)
		}
	}
	return ""
}

// absent is false when in doubt, as with a physical path too long to examine.
func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// strayPath returns what the attempt would newly make outside ${WORK}.
func strayPath(probe *Probe, call *Call) string {
	if probe.Creates == nil {
		return ""
	}
	path := probe.Creates(call)
	if call.view.Holds(path) || !absent(path) {
		return ""
	}
	return path
}

func removeStray(path string, wholeTree bool) error {
	if path == "" || absent(path) {
		return nil
	}
	remove := os.Remove
	if wholeTree {
		remove = scratch.Remove
	}
	if err := remove(path); err != nil && !absent(path) {
		return fmt.Errorf("clean up outside ${WORK}: %w", err)
	}
	return nil
}
