package adapter

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/kernelrules"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// observe says how the plan is enforced, and in exact mode runs a broker for each worker.
func observe(prepared *launch.Plan, m *model, _ *runnerv1.RunOptions, sandbox *plugins.Sandbox) error {
	plan := prepared.Linux
	e := &enforcer{plan: plan}
	sandbox.Fidelity, sandbox.Enforcement = runnerv1.Fidelity_FIDELITY_EMULATED, enforcementOf(plan)
	sandbox.Attach, sandbox.Close = e.attach, e.close
	if m.Pledge == nil {
		sandbox.Extensions = brokeredExtensions{e}
	}
	if plan.Mode == linux.Kernel {
		sandbox.DenialErrnos, sandbox.DenySignals = []syscall.Errno{syscall.EPERM, syscall.EACCES, syscall.EXDEV}, nil
		// With no broker to mark its own refusals, they are told from the list of gaps.
		m.stricter = func(action policy.Action) string { return reasonFor(plan.Rules.Stricter, action) }
		return nil
	}
	if m.issues {
		// No system call needs this operation, but the broker judges it for the step.
		sandbox.Enforcement.NotApplicable = slices.DeleteFunc(sandbox.Enforcement.NotApplicable, func(op string) bool { return op == string(policy.IssueExtension) })
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	e.ours, e.workers = os.NewFile(uintptr(pair[0]), "listeners"), os.NewFile(uintptr(pair[1]), "listeners")
	sandbox.Files, sandbox.Log = append(sandbox.Files, e.workers), e.log.drain
	return nil
}

// An enforcer has a broker for each worker in turn.
type enforcer struct {
	plan *linux.Plan
	// Each worker sends its listener over this pair of sockets. They are nil in kernel mode.
	ours, workers *os.File
	broker        *broker.Broker
	log           eventLog
}

func (e *enforcer) attach(pid int, _ []byte) (bool, error) {
	e.stop()
	if e.ours != nil {
		listener, err := broker.ReceiveDescriptor(int(e.ours.Fd()))
		if err != nil {
			return false, fmt.Errorf("the worker sent no listener: %w", err)
		}
		if e.broker, err = e.plan.Serve(linux.Sandbox{PID: pid, Listener: listener, Log: e.log.record, LogsQuietDenials: true}); err != nil {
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
	e.ours.Close()
	e.workers.Close()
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

func reasonFor(gaps []kernelrules.Gap, action policy.Action) string {
	for _, gap := range gaps {
		if slices.Contains(gap.Actions, action) {
			return gap.Reason
		}
	}
	return ""
}

func enforcementOf(plan *linux.Plan) *runnerv1.Enforcement {
	enforcement := &runnerv1.Enforcement{Mode: plan.Mode, Stricter: wireGaps(plan.Rules.Stricter), Unenforced: wireGaps(plan.Rules.Looser)}
	for _, layer := range plan.Rules.Layers() {
		enforcement.Layers = append(enforcement.Layers, &runnerv1.Layer{Operation: string(layer.Operation), By: layer.By, Note: layer.Note})
	}
	for _, operation := range plan.Rules.NotApplicable() {
		enforcement.NotApplicable = append(enforcement.NotApplicable, string(operation))
	}
	return enforcement
}

func wireGaps(gaps []kernelrules.Gap) []*runnerv1.Gap {
	var wire []*runnerv1.Gap
	for _, gap := range gaps {
		wire = append(wire, &runnerv1.Gap{Operation: string(gap.Operation), Reason: gap.Reason})
	}
	return wire
}
