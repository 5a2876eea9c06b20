package plugins

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/plugins/internal/process"
	"github.com/sandwitness/sandwitness/plugins/internal/wire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const workerName = "sandwitness-worker"

// exitGrace is how long a worker that has stopped answering has to end.
const exitGrace = 5 * time.Second

// A workerProcess is the runner's side of a worker.
type workerProcess struct {
	*process.Process
	sandbox     *Sandbox
	replies     *bufio.Reader
	fromStandby bool
	// launched is set behind a policy's launcher, whose pid then stands for the worker's.
	launched bool
	// fatality is empty unless a step has killed it.
	fatality     string
	surroundings surroundings
}

// ensureWorker leaves r.worker confined and waiting for a step.
func (r *run) ensureWorker(ctx context.Context) error {
	if r.worker != nil {
		select {
		case <-r.worker.Gone():
			_, r.badEnd = r.worker.Wait()
			r.stopWorker()
		default:
			return nil
		}
	}
	if err := r.startWorker(ctx); err != nil {
		return fmt.Errorf("start a worker: %w", err)
	}
	pid := int32(r.worker.Pid)
	r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_WorkerStarted{WorkerStarted: &runnerv1.WorkerStarted{Pid: pid, ActorId: r.actorID()}}})
	applied, err := r.worker.setUp(r.dir.Path, r.request)
	if err != nil {
		return err
	}
	if r.request.GetOptions().GetDebug() {
		if err := r.awaitDebugger(ctx, "", nil); err != nil {
			return err
		}
	}
	if err := r.openPorts(ctx, preSandbox); err != nil {
		return err
	}
	applied.Sandboxed, err = r.worker.apply()
	if err != nil {
		return err
	}
	r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Applied{Applied: applied}})
	if err := r.openPorts(ctx, postSandbox); err != nil {
		return err
	}
	for _, attempt := range r.replays {
		reply, err := r.worker.attempt(ctx, "", attempt)
		if err != nil {
			return err
		}
		if reply.Attempt.Outcome != outcomeOK {
			return asApplyFailure(fmt.Errorf("repeat %s in a fresh worker: %s", attempt.Action, reply.Attempt.Error))
		}
	}
	if err := r.consumeAgain(ctx); err != nil {
		return err
	}
	r.forwardLog(nil)
	return nil
}

func (r *run) startWorker(ctx context.Context) (err error) {
	if r.launcher != nil {
		r.standby().stop()
		return r.startLaunched(ctx)
	}
	spec := process.Spec{
		Name:  workerName,
		Dir:   r.dir.Path,
		Env:   append(workerEnvironment(r.dir.Variables["HOME"]), r.sandbox.Env...),
		Files: r.sandbox.Files,
		Wrap:  r.sandbox.Wrap,
	}
	started := r.standby().useFor(ctx, spec)
	fromStandby := started != nil
	if !fromStandby {
		if started, err = process.Start(ctx, spec); err != nil {
			return err
		}
	}
	r.worker = &workerProcess{Process: started, sandbox: r.sandbox, replies: bufio.NewReader(started.Replies), fromStandby: fromStandby}
	return nil
}

func (r *run) stopWorker() {
	if r.worker != nil {
		r.badEnd = cmp.Or(r.badEnd, r.worker.fatality)
		r.worker.Close()
		r.worker = nil
	}
}

// setUp sends a worker its set-up, and returns the hardening that it applied.
func (w *workerProcess) setUp(workDir string, request *runnerv1.RunRequest) (*runnerv1.Applied, error) {
	setup := workerSetup{
		WorkDir: workDir, Files: len(w.sandbox.Files), PayloadSize: len(w.sandbox.Payload), FromStandby: w.fromStandby,
		DenySignals: w.sandbox.DenySignals, RunnerPid: os.Getpid(), Entitlements: request.GetEntitlements(), CommandEnvironment: commandEnvironment(),
		Unapplied: request.Unapplied(),
	}
	if w.sandbox.Wrap != nil || w.launched {
		setup.PidNamespace, setup.Network = pidNamespace(), currentNetwork()
	}
	reply, err := w.exchange(setup, w.sandbox.Payload...)
	if err != nil {
		return nil, w.endedError("before it applied the policy")
	}
	w.surroundings = reply.Surroundings
	return &runnerv1.Applied{Pid: int32(w.Pid), Hardening: reply.Hardening, ActorId: request.SoleActor().GetId()}, nil
}

// apply has the worker confine itself, and returns what was observed of that.
func (w *workerProcess) apply() (sandboxed *bool, err error) {
	reply, err := w.exchange(order{Apply: true})
	if err != nil {
		return nil, asApplyFailure(w.endedError("while it applied the policy"))
	}
	if reply.Outcome != outcomeOK {
		return nil, &Failure{Outcome: reply.Outcome, Err: errors.New(reply.Error)}
	}
	// What a launcher or Apply printed must not be taken for the first step's output.
	w.DiscardOutput()
	if w.sandbox.Attach == nil {
		return reply.Sandboxed, nil
	}
	seen, err := w.sandbox.Attach(w.Pid, reply.Reply)
	if err != nil {
		return nil, asApplyFailure(err)
	}
	return &seen, nil
}

func (w *workerProcess) exchange(request any, raw ...byte) (*workerReply, error) {
	if err := wire.Send(w.Requests, request, raw...); err != nil {
		return nil, err
	}
	if w.launched {
		if _, err := wire.SkipToMark(w.replies); err != nil {
			return nil, err
		}
	}
	reply := &workerReply{}
	return reply, wire.Receive(w.replies, reply)
}

// attempt returns the attempt's result and deny signal. A worker's death by a
// signal is a result too.
func (w *workerProcess) attempt(ctx context.Context, stepID string, attempt *runnerv1.Attempt) (*workerReply, error) {
	// This refuses text that is not UTF-8, for which the result would name another file.
	if _, err := proto.Marshal(attempt); err != nil {
		return nil, err
	}
	var stdout, stderr *process.Capture
	if !w.launched {
		stdout, stderr = w.Stdout, w.Stderr
	}
	takeOutput := recordOutput(attempt, stdout, stderr)
	reply, err := w.exchange(order{Attempt: attempt, StepID: stepID})
	if err != nil {
		if reply, err = w.fatalStep(ctx); err == nil {
			takeOutput(reply.Attempt)
		}
		return reply, err
	}
	if reply.Attempt == nil {
		return nil, errors.New("the worker's result is malformed")
	}
	takeOutput(reply.Attempt)
	// Behind a launcher the pid is not the worker's.
	if reply.Opened >= 0 && w.sandbox.Wrap == nil && !w.launched {
		reply.Attempt.ObservedPath = descriptorPath(w.Pid, reply.Opened)
	}
	return reply, nil
}

func (w *workerProcess) fatalStep(ctx context.Context) (*workerReply, error) {
	signal, status := w.awaitExit()
	w.fatality = status
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if signal == 0 {
		return nil, w.endedError("during the attempt")
	}
	return &workerReply{Attempt: &runnerv1.AttemptResult{
		Outcome:        outcomeKilled,
		Rc:             1,
		Signal:         signalName(signal),
		Error:          "the worker was killed by " + signalName(signal),
		KilledByPolicy: slices.Contains(w.sandbox.DenySignals, signal),
	}}, nil
}

// awaitExit is for a worker whose pipe has failed. It returns the fatal signal, if any, and the status in words.
func (w *workerProcess) awaitExit() (syscall.Signal, string) {
	select {
	case <-w.Gone():
		return w.Wait()
	case <-time.After(exitGrace):
		return 0, "it stopped answering"
	}
}

// endedError says when and how a worker ended, with the last of its standard error.
func (w *workerProcess) endedError(when string) error {
	_, status := w.awaitExit()
	message := fmt.Sprintf("the worker ended %s (%s)", when, status)
	if _, tail := w.Stderr.Take(); strings.TrimSpace(tail) != "" {
		message += ": " + strings.TrimSpace(tail)
	}
	return errors.New(message)
}
