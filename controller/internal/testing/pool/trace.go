package pool

import (
	"context"
	"errors"
	"io"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/controller/internal/testing/workdir"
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
func (t *Trace) Close() error { return workdir.Remove(t.Scratch) }

// RunTraced runs a specimen of any format. With interrupt, it cancels the call when
// the first step is reported. The caller must close the trace.
func RunTraced(ctx context.Context, r *launch.Runner, specimen *specimens.Specimen, interrupt bool) *Trace {
	site, err := workdir.NewSite("")
	if err != nil {
		return &Trace{Err: err}
	}
	trace := &Trace{Scratch: site.Scratch}
	request := newRequest(specimen, Options{})
	request.Options.ScratchDir = site.Scratch
	request.Entitlements = r.Self.GetEntitlements()
	if trace.Err = checkLauncher(request, r.Identify()); trace.Err != nil {
		return trace
	}
	recorder := evidence.NewRecorder(specimen, request)
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	events, err := r.Service.Run(call, request)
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
