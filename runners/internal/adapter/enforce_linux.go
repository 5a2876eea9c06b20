package adapter

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/floor"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// The payload is one of these bytes, and then the filter.
const alone, brokered = 0, 1

func enforce(m *model, options *runnerv1.RunOptions, sandbox *plugins.Sandbox) error {
	plan, err := linux.Prepare(m.policy, linux.Options{Mode: options.GetEnforce(), AllowUnenforced: options.GetAllowUnenforced()})
	if err != nil {
		return err
	}
	e := adopt(plan, sandbox)
	if plan.Mode == linux.Kernel {
		sandbox.DenialErrnos = []syscall.Errno{syscall.EPERM, syscall.EACCES, syscall.EXDEV}
		m.stricter = func(actions []policy.Action) string { return reasonFor(plan.Floor.Stricter, actions) }
		return nil
	}
	// The broker marks each refusal of its own, so the gaps need no guessing.
	sandbox.Log = e.log.drain
	sandbox.DenialErrnos, sandbox.DenySignals = refusalsOf(m.policy)
	return nil
}

// adopt makes a plan the sandbox's.
func adopt(plan *linux.Plan, sandbox *plugins.Sandbox) *enforcer {
	e := &enforcer{plan: plan}
	sandbox.Fidelity = runnerv1.Fidelity_FIDELITY_EMULATED
	sandbox.Enforcement = enforcementOf(plan)
	sandbox.Payload = append([]byte{alone}, plan.Filter...)
	if plan.Brokered {
		sandbox.Payload[0] = brokered
	}
	if plan.Ruleset != nil {
		sandbox.Files = []*os.File{plan.Ruleset}
	}
	sandbox.Attach, sandbox.Close = e.attach, e.close
	return e
}

// An enforcer has a broker for each worker in turn.
type enforcer struct {
	plan   *linux.Plan
	broker *broker.Broker
	log    eventLog
}

func (e *enforcer) attach(pid int, reply []byte) (bool, error) {
	e.stop()
	if e.plan.Brokered {
		listener, err := strconv.Atoi(string(reply))
		if err != nil {
			return false, err
		}
		if e.broker, err = e.plan.Serve(pid, listener, nil, e.log.record); err != nil {
			return false, err
		}
	}
	return hasOwnFilter(pid)
}

func (e *enforcer) stop() {
	if e.broker != nil {
		e.broker.Stop()
		e.broker = nil
	}
}

func (e *enforcer) close() {
	e.stop()
	e.plan.Close()
}

// hasOwnFilter asks the kernel whether the worker has a filter that the runner has not.
func hasOwnFilter(pid int) (bool, error) {
	inherited, err := procfs.Filters(os.Getpid())
	if err != nil {
		return false, err
	}
	own, err := procfs.Filters(pid)
	return own > inherited, err
}

func reasonFor(gaps []floor.Gap, actions []policy.Action) string {
	for _, action := range actions {
		for _, gap := range gaps {
			if slices.Contains(gap.Actions, action) {
				return gap.Reason
			}
		}
	}
	return ""
}

func enforcementOf(plan *linux.Plan) *runnerv1.Enforcement {
	enforcement := &runnerv1.Enforcement{Mode: plan.Mode, Stricter: wireGaps(plan.Floor.Stricter), Unenforced: wireGaps(plan.Floor.Looser)}
	for _, layer := range plan.Floor.Layers() {
		enforcement.Layers = append(enforcement.Layers, &runnerv1.Layer{Operation: string(layer.Operation), By: layer.By, Note: layer.Note})
	}
	for _, operation := range plan.Floor.NotApplicable() {
		enforcement.NotApplicable = append(enforcement.NotApplicable, text(string(operation)))
	}
	return enforcement
}

func wireGaps(gaps []floor.Gap) []*runnerv1.Gap {
	var wire []*runnerv1.Gap
	for _, gap := range gaps {
		wire = append(wire, &runnerv1.Gap{Operation: string(gap.Operation), Reason: text(gap.Reason)})
	}
	return wire
}

func apply(worker *plugins.Worker) error {
	ruleset := -1
	if len(worker.Files) > 0 {
		ruleset = worker.Files[0]
	}
	listener, err := linux.Apply(ruleset, worker.Payload[1:], worker.Payload[0] == brokered)
	worker.Reply = strconv.AppendInt(nil, int64(listener), 10)
	return err
}
