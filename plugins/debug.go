package plugins

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sandwitness/sandwitness/plugins/internal/process"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const (
	debugWait    = "debug_wait"
	getTaskAllow = "com.apple.security.get-task-allow"
	breakSymbol  = "github.com/sandwitness/sandwitness/plugins.beforeStep"
	debuggerPoll = 20 * time.Millisecond
)

// beforeStep is where a debugger breaks. Its name is documented, so keep it.
//
//go:noinline
func beforeStep(stepID string) { _ = stepID }

// checkDebugging refuses --debug and --break-at where no debugger could ever attach.
func (r *run) checkDebugging() error {
	options := r.request.GetOptions()
	if !options.GetDebug() && len(options.GetBreakAt()) == 0 {
		return nil
	}
	if r.predictOnly() {
		return badRequest(errors.New("--predict starts no worker, so there is nothing to debug"))
	}
	for _, id := range options.GetBreakAt() {
		attempted := func(step *runnerv1.Step) bool {
			return step.GetId() == id && step.GetAttempt() != nil && r.probes.find(step.GetAttempt()) != nil
		}
		if !slices.ContainsFunc(r.whole.GetSteps(), attempted) {
			return badRequest(fmt.Errorf("--break-at: no step with the id %q makes an attempt on this runner", id))
		}
	}
	breaks := func(step *runnerv1.Step) bool { return slices.Contains(options.GetBreakAt(), step.GetId()) }
	if waits := options.GetDebug() || slices.ContainsFunc(r.request.GetSteps(), breaks); waits && !r.entitled(getTaskAllow) {
		return &Failure{Outcome: "missing_entitlements", Err: missingEntitlement("debugging", getTaskAllow)}
	}
	return nil
}

// awaitDebugger waits for sleepMs if that is set, and else for a debugger. The
// runner watches while the worker idles, so the policy has no say in it.
func (r *run) awaitDebugger(ctx context.Context, stepID string, sleepMs *uint64) error {
	if r.sandbox.Wrap != nil {
		return errors.New("the worker is behind a launcher, so its pid is not known")
	}
	waiting := &runnerv1.Waiting{Pid: int32(r.worker.Pid), StepId: stepID, Symbol: breakSymbol, SleepMs: sleepMs}
	r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Waiting{Waiting: waiting}})
	pause := debuggerPoll
	if sleepMs != nil {
		pause = time.Duration(min(*sleepMs, math.MaxUint32)) * time.Millisecond
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.worker.Gone():
			return r.worker.endedError("while it waited for a debugger")
		case <-time.After(pause):
		}
		if sleepMs != nil {
			return nil
		}
		if traced, err := process.Traced(r.worker.Pid); traced || err != nil {
			return err
		}
	}
}
