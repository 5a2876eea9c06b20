package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const (
	preSandbox  = "pre_sandbox"
	postSandbox = "post_sandbox"
)

// A Port is one kind of instrumentation. It is opened once in a run, before or
// after [Backend.Apply], and what comes of it does not change the run's outcome.
type Port struct {
	Kind string
	// Entitlement, if set, is one without which the port is not opened.
	Entitlement string
	// Open runs in the worker, on the thread that is confined. An error makes the
	// status "error", or "unsupported" for [errors.ErrUnsupported], unless Open set one.
	Open func(port *runnerv1.Port, result *runnerv1.PortResult) error
}

// errPortFatal means that a port ended its worker, and has been reported.
var errPortFatal = errors.New("a port ended the worker")

func portsOf(description Description) []Port {
	return append([]Port{{Kind: debugWait, Entitlement: getTaskAllow}}, description.Ports...)
}

func phaseOf(port *runnerv1.Port) string { return cmp.Or(port.GetPhase(), preSandbox) }

// admitPorts reports the ports that cannot be opened, and queues the others.
func (r *run) admitPorts() {
	offered := portsOf(r.description)
	for i, port := range r.request.GetPorts() {
		at := slices.IndexFunc(offered, func(p Port) bool { return p.Kind == port.GetKind() })
		refusal := &runnerv1.PortResult{}
		switch phase := phaseOf(port); {
		case phase != preSandbox && phase != postSandbox:
			refusal.Status, refusal.Error = "invalid_phase", fmt.Sprintf("unknown phase %q: use pre_sandbox or post_sandbox", phase)
		case at < 0:
			refusal.Status, refusal.Error = outcomeUnsupported, fmt.Sprintf("runner %s has no port %q", r.description.Name, port.GetKind())
		case offered[at].Entitlement != "" && !r.entitled(offered[at].Entitlement):
			refusal.Status, refusal.Error = "missing_entitlement", missingEntitlement(port.GetKind(), offered[at].Entitlement).Error()
		default:
			r.unopened = append(r.unopened, i)
			continue
		}
		r.reportPort(i, refusal)
	}
}

func (r *run) entitled(name string) bool {
	return slices.ContainsFunc(r.request.GetEntitlements(), func(e *runnerv1.Entitlement) bool { return e.GetName() == name && e.GetFlag() })
}

func missingEntitlement(what, entitlement string) error {
	return fmt.Errorf(`%s needs the entitlement %s: use --runner debuggable, or give a runner of your own that entitlement with "runner install --entitlements"`, what, entitlement)
}

func (r *run) reportPort(index int, result *runnerv1.PortResult) {
	port := r.request.GetPorts()[index]
	result.Index, result.Kind, result.Phase = uint32(index), port.GetKind(), phaseOf(port)
	r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Port{Port: result}})
}

// firstWorker starts a worker, and another each time that a port kills it.
func (r *run) firstWorker(ctx context.Context) error {
	for {
		if err := r.ensureWorker(ctx); !errors.Is(err, errPortFatal) {
			return err
		}
		r.stopWorker()
	}
}

func (r *run) openPorts(ctx context.Context, phase string) error {
	queue := r.unopened
	r.unopened = nil
	for n, index := range queue {
		port := r.request.GetPorts()[index]
		if phaseOf(port) != phase {
			r.unopened = append(r.unopened, index)
			continue
		}
		result, err := r.askPort(ctx, port)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			r.reportPort(index, &runnerv1.PortResult{Status: outcomeKilled, Error: err.Error()})
			r.unopened = append(r.unopened, queue[n+1:]...)
			return errPortFatal
		}
		r.reportPort(index, result)
	}
	return nil
}

func (r *run) askPort(ctx context.Context, port *runnerv1.Port) (*runnerv1.PortResult, error) {
	result := &runnerv1.PortResult{Status: outcomeOK}
	if port.GetKind() == debugWait {
		if err := r.awaitDebugger(ctx, "", port.SleepMs); err != nil {
			result.Status, result.Error = "error", err.Error()
		}
		return result, nil
	}
	if !utf8.ValidString(port.GetPath()) { // the result would name another file
		return nil, fmt.Errorf("the path %q is not UTF-8", port.GetPath())
	}
	reply, err := r.worker.exchange(order{Port: port})
	if err != nil || reply.Port == nil {
		return nil, r.worker.endedError("in the port")
	}
	// What a library printed must not be taken for the next step's output.
	r.worker.DiscardOutput()
	return reply.Port, nil
}

// openPort is the worker's side of askPort.
func openPort(offered []Port, port *runnerv1.Port) (*runnerv1.PortResult, error) {
	at := slices.IndexFunc(offered, func(p Port) bool { return p.Kind == port.GetKind() })
	if at < 0 {
		return nil, fmt.Errorf("the runner describes the port %q and its worker does not", port.GetKind())
	}
	status, result := outcomeOK, &runnerv1.PortResult{}
	if err := offered[at].Open(port, result); err != nil {
		status, result.Error = "error", err.Error()
		if errno, name := errnoOf(err); errno != 0 {
			result.ErrnoName = name
		} else if errors.Is(err, errors.ErrUnsupported) {
			status = outcomeUnsupported
		}
	}
	result.Status = cmp.Or(result.Status, status)
	return result, nil
}
