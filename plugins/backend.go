package plugins

import (
	"context"
	"net/netip"
	"os"
	"os/exec"
	"syscall"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A Backend enforces one or more policy formats. The SDK does the rest:
// fixtures, workers, probes, controls and the protocol.
type Backend interface {
	// Describe is called in the runner and in each worker, so it must be cheap.
	Describe() Description
	// Prepare runs in the unsandboxed runner, after the fixtures exist: once for each
	// specimen, or for each of its actors that has a policy. An error is sandbox_apply_failed unless it is a [*Failure].
	Prepare(ctx context.Context, job *Job) (*Sandbox, error)
	// Apply runs once in each fresh worker, on the process's first thread, which
	// then makes every attempt. After an error nothing is attempted.
	Apply(worker *Worker) error
}

// Description is what a back end says of itself.
type Description struct {
	Name    string
	Version string
	// Formats are the policy formats that Prepare reads.
	Formats []string
	// Launchers says that Prepare expects policies that have a launcher, and those of the
	// format "none". The launcher then confines the worker: Harden and Apply are not called,
	// and of the [Sandbox] only Warnings, Rules, Predict and Close are used.
	Launchers bool
	// Hosts says that Prepare honours [Job.Hosts], or else fails. The sandbox must answer each
	// DNS query for such a name itself, wherever it is sent, and lead connections to the listener.
	Hosts bool
	// Probes are added to the SDK's own, and replace any of the same name.
	Probes []Probe
	// Extensions, if set, performs the steps that issue, consume and release sandbox
	// extensions. It is called in the worker, on the confined thread, and also in
	// the worker of an actor that has no sandbox, where Apply was not called.
	Extensions Extensions
	// Entitlements are those that the runner has unless it is signed with others.
	Entitlements []*runnerv1.Entitlement
	// Diagnose, if set, examines the machine for "sandwitness doctor".
	Diagnose func() []*runnerv1.Facility
	// Ports are the instrumentation that it offers beside the SDK's debug_wait.
	Ports []Port
	// Harden, if set, runs first in each worker. It imposes the restrictions that
	// the entitlements do not lift, and reports them. An error ends the run.
	Harden func(entitlements []*runnerv1.Entitlement) ([]*runnerv1.Hardening, error)
}

// A Job is one specimen to prepare for.
type Job struct {
	// Request has its variables substituted already. For an actor, its policy,
	// entitlements and steps are that actor's.
	Request *runnerv1.RunRequest
	// WorkDir is the physical path of ${WORK}.
	WorkDir string
	// Hosts has the address of the listener for each name in fixtures.hosts. The names are normalized.
	Hosts map[string]netip.AddrPort
}

// A Sandbox is a prepared policy. Every function in it is optional, and is
// called in the runner, one at a time.
type Sandbox struct {
	Fidelity    runnerv1.Fidelity
	Enforcement *runnerv1.Enforcement
	// DenialErrnos are the errors with which the sandbox refuses. One counts as
	// a denial only when the control shows that the attempt could have worked.
	DenialErrnos []syscall.Errno
	// DenySignals are signals that the policy sends on a denial. The worker
	// counts those that it can catch, and a death by one is the policy's doing.
	// It does not catch SIGABRT, SIGSYS or the signals of a fault.
	DenySignals []syscall.Signal
	Warnings    []string
	// Rules lists the policy's rules, for reports.
	Rules []*runnerv1.Rule

	// Payload and Files reach Apply in each worker. Close releases Files.
	Payload []byte
	Files   []*os.File
	// Env is added to each worker's environment, as NAME=VALUE.
	Env []string

	// Wrap may rewrite the command that starts a worker, so that a launcher runs
	// it. The launcher must pass on the environment, the working directory, the
	// output and cmd.ExtraFiles. On Linux cmd.Path is under /proc/self/fd, so it
	// must provide /proc. The launcher's pid then stands for the worker's.
	Wrap func(cmd *exec.Cmd) error
	// Attach is called when a worker has applied the policy and before its first
	// step, with what Apply left in [Worker.Reply]. It reports whether the worker
	// is seen to be sandboxed; an error ends the run.
	Attach func(pid int, reply []byte) (sandboxed bool, err error)
	// Predict is called before each step, with the files as they then stand. It
	// fills in result's Model and Check, and Stricter where that applies.
	Predict func(step *runnerv1.Step, result *runnerv1.StepResult)
	// Extensions, if set, takes the place of [Description.Extensions] for this sandbox's
	// worker. It is for a sandbox that the runner enforces, as a broker does.
	Extensions Extensions
	// Hold is called with all the extensions that the worker holds, each time that it has
	// consumed or released one. When steps are only predicted, it follows the predictions.
	Hold func(held []Grant)
	// Prove settles a never step's claim on a model of the policy. Without it no claim is
	// proved. The context ends with the step, after any attempt that the proof names.
	Prove func(ctx context.Context, claim *runnerv1.Claim) *runnerv1.Proof
	// Log is called after each step, and returns the events since the last call. They must
	// hold every denial that the worker and its descendants met, or else set LostAfter.
	Log func() []*runnerv1.LogEvent
	// CollectLog is for a log that can only be read afterwards. It is called once
	// after the last step, ties events to steps itself, and returns the capture
	// status.
	CollectLog func(ctx context.Context, steps []*runnerv1.StepResult) (events []*runnerv1.LogEvent, status string)
	// Close is called when the last worker and its descendants are gone.
	Close func()
}

// A Worker is the fresh, unsandboxed process that Apply confines.
type Worker struct {
	// Payload is the sandbox's.
	Payload []byte
	// Files are the descriptors of the sandbox's Files, in order.
	Files []int

	// Reply, if Apply sets it, reaches [Sandbox.Attach].
	Reply []byte
	// Sandboxed, if Apply sets it, is what the worker observed of itself.
	Sandboxed *bool
}

// A Failure is an error that names the run's normalized_outcome, such as
// "bad_policy".
type Failure struct {
	Outcome string
	Err     error
}

func (f *Failure) Error() string { return f.Err.Error() }

func (f *Failure) Unwrap() error { return f.Err }
