package fleet

import (
	"context"
	"errors"
	"io"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Trace is one run as the runner sent it, for judging the runner itself.
type Trace struct {
	Events []*runnerv1.RunResponse
	// Steps are judged as in any run, and Err is what that run would end with.
	Steps []evidence.Step
	Err   error
	// Scratch is ${WORK}. What the runner leaves there stays until Close.
	Scratch string
}

// Close removes what the runner left.
func (t *Trace) Close() error { return removeScratch(t.Scratch) }

// Trace runs a specimen of any format. With interrupt, it cancels the call when
// the first step is reported. The caller must close the trace.
func (r *Runner) Trace(ctx context.Context, specimen *specimens.Specimen, interrupt bool) *Trace {
	trace := &Trace{}
	request := newRequest(specimen, Options{})
	if trace.Scratch, _, trace.Err = nameScratch(""); trace.Err != nil {
		return trace
	}
	request.Options.ScratchDir = trace.Scratch
	if trace.Err = r.entitle(request, nil, nil); trace.Err != nil {
		return trace
	}
	recorder := evidence.NewRecorder(specimen, request)
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	events, err := r.service.Run(call, request)
	for err == nil {
		var event *runnerv1.RunResponse
		if event, err = events.Recv(); err != nil {
			break
		}
		trace.Events = append(trace.Events, event)
		if err = recorder.Add(event); err == nil && interrupt && event.GetStep() != nil {
			return trace
		}
	}
	if !errors.Is(err, io.EOF) {
		trace.Err = envelope.RunnerFailed.Errorf("%w", err)
		return trace
	}
	run := &evidence.Run{}
	trace.Err = recorder.Conclude(run, nil)
	if run.Result != nil {
		trace.Steps = run.Result.Steps
	}
	return trace
}

// Pid is that of the runner's own process.
func (r *Runner) Pid() int { return r.process.cmd.Process.Pid }

// Dismiss closes the runner, and reports whether it went without being killed.
func (r *Runner) Dismiss() bool {
	r.Close()
	return r.process.cmd.ProcessState.Exited()
}

// Named returns the built-in or installed runner that a run would choose.
func Named(selector registry.Selector) (Binary, error) {
	binaries, err := Builtins()
	if err != nil {
		return Binary{}, err
	}
	return resolve(binaries, selector)
}
