package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"google.golang.org/protobuf/proto"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// fileKind is the kind of the probes that act only on files.
const fileKind = "file"

// runStep returns a result, an error that ends the run, or both.
func (r *run) runStep(ctx context.Context, step *runnerv1.Step) (*runnerv1.StepResult, error) {
	if step.GetNever() != nil {
		return r.runClaim(ctx, step)
	}
	attempt := step.GetAttempt()
	if attempt.GetExtension() != nil {
		return r.runExtension(ctx, step)
	}
	probe := r.probes.find(attempt)
	wanted := attempt != nil && !r.predictOnly()
	willAttempt := wanted && probe != nil
	if willAttempt || r.asksSystem() {
		if err := r.ensureWorker(ctx); err != nil {
			return nil, err
		}
	}
	if willAttempt && slices.Contains(r.request.GetOptions().GetBreakAt(), step.GetId()) {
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
	if result.NotRun = r.reasonNotToRun(probe, call); result.NotRun != "" {
		return result, nil
	}
	var err error
	if result.NotRun, err = r.reasonNotToRunLaunched(call); err != nil {
		return nil, err
	} else if result.NotRun != "" {
		return result, nil
	}
	return r.attempt(ctx, probe, call, result)
}

func (r *run) attempt(ctx context.Context, probe *Probe, call *Call, result *runnerv1.StepResult) (*runnerv1.StepResult, error) {
	var normalized string
	if probe.Path != nil {
		normalized = probe.Path(call)
	}
	leftover := leftoverPath(probe, call)
	order := call.Attempt
	if order.To == "" && probe.takesMode {
		order = proto.CloneOf(order)
		order.To = currentMode(call)
	}

	result.WorkerPid, result.Stricter = int32(r.worker.Pid), cmp.Or(result.Stricter, r.lackedExtension())
	reached, err := r.watchTarget(call)
	if err != nil {
		return nil, err
	}
	// Any other kind of attempt might stop or kill the runner, and the results so far would be lost.
	if probe.Kind != fileKind {
		r.flush()
	}
	perform := r.worker.attempt
	if probe.isCommand {
		perform = r.runCommand
	}
	reply, err := perform(ctx, result.StepId, order)
	if err == nil {
		err = r.unmask(reached, call, reply.Attempt)
	}
	if err != nil {
		r.stopWorker()
		return nil, errors.Join(err, removeLeftover(leftover, probe.moves))
	}
	result.Attempt, result.DenySignal = reply.Attempt, reply.DenySignal
	result.Attempt.NormalizedPath = normalized
	outcome := result.Attempt.Outcome
	// If the attempt simply failed, it made nothing, and a file at that path is not ours to remove.
	if outcome == outcomeOK || outcome == outcomeKilled {
		err = r.settleLeftover(probe, leftover)
	}
	if probe.Alters != nil {
		r.kept.forgetGone(probe.Alters(call))
	}
	if outcome != outcomeOK && outcome != outcomeUnsupported {
		if result.Control = r.placeholderControl(call); result.Control == nil {
			result.Control = probe.control(call)
		}
	}
	if outcome == outcomeOK && probe.Replay {
		r.replays = append(r.replays, order)
	}
	r.forwardLog(result)
	return result, err
}

// reasonNotToRun is empty unless an attempt would alter a file of the user's without consent.
func (r *run) reasonNotToRun(probe *Probe, call *Call) string {
	if probe.Alters == nil || r.request.GetOptions().GetAllowDestructive() {
		return ""
	}
	for _, path := range probe.Alters(call) {
		// A kept file that is moved would no longer be found and removed.
		isOurs := call.view.Holds(path) || r.kept.holds(path) && !probe.moves
		if !isOurs && !absent(path) {
			return fmt.Sprintf("%s would alter %q, which is outside ${WORK}: use a fixture, or pass --allow-destructive",
				call.Action, path)
		}
	}
	return ""
}

// absent reports whether a path surely names nothing. It is false for one that cannot be examined.
func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
