package plugins

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A Probe is one kind of attempt. Kind, Action and Attempt are required.
type Probe struct {
	Kind, Action string
	// Failure is the outcome of a failed attempt. The default is ACTION_failed.
	Failure string

	// Attempt runs in the worker, on the confined thread. It should make its own
	// system call and no other. An error that wraps a [syscall.Errno] is reported
	// with that errno, and [errors.ErrUnsupported] as "unsupported".
	Attempt func(call *Call) error
	// Control runs in the runner after a failed attempt, and returns nil if the
	// attempt could have succeeded with no sandbox. It must change nothing, so
	// for a read it can be Attempt itself. Without a control, an errno alone
	// never shows a denial.
	Control func(call *Call) error
	// Method says how Control finds out. The default is "repeated".
	Method string

	// Validate refuses a malformed attempt before any step runs.
	Validate func(call *Call) error
	// Path returns the physical path of the target, if that is a file.
	Path func(call *Call) string
	// Alters returns the physical paths that the attempt would remove, move or
	// change. If one exists outside ${WORK}, the step needs the user's consent.
	Alters func(call *Call) []string
	// Creates returns the physical path that the attempt would create. Outside
	// ${WORK} it is removed after the step, or in a phase when the run ends.
	Creates func(call *Call) string
	// Replay marks an attempt that changes the worker itself. Once it has
	// succeeded it is repeated in every later worker of the run.
	Replay bool

	// moves is set when what the probe creates may be a whole tree.
	moves bool
	// lasts is set if what the probe creates outside ${WORK} stays until the run ends.
	lasts bool
	// takesMode is set if To is a mode, which defaults to the one that the target has.
	takesMode bool
	// isCommand is set if the runner has a part in the attempt, which is [run.runCommand].
	isCommand bool
}

// A Call is one attempt, as a probe's functions see it.
type Call struct {
	// Attempt has its variables substituted already.
	*runnerv1.Attempt
	// Result is where [Probe.Attempt] puts what an error cannot say, such as Kr
	// or an Outcome of its own. Elsewhere it is discarded.
	Result *runnerv1.AttemptResult

	view tree.View
	// hosts is [Job.Hosts], in the runner.
	hosts map[string]netip.AddrPort
	// worker is nil in the runner.
	worker *workerState
}

// Abs makes a path absolute, without cleaning it. A relative path starts at
// ${WORK}, which is the worker's directory but not the runner's.
func (c *Call) Abs(path string) string { return c.view.Abs(path) }

// Resolve returns the physical path that path leads to, whether or not it
// exists. It reads links, so it is not for [Probe.Attempt].
func (c *Call) Resolve(path string) string { return c.view.Resolve(path) }

// pathArg returns the path to give to a system call. The worker passes on exactly what
// the specimen wrote. The runner is in another directory, so it needs an absolute path.
func (c *Call) pathArg(path string) string {
	if c.worker != nil && !c.worker.adrift {
		return path
	}
	return c.Abs(path)
}

// probeSet is every probe of one runner.
type probeSet []Probe

func probesOf(description Description) probeSet {
	probes := probeSet(builtinProbes())
	for _, own := range description.Probes {
		probes = slices.DeleteFunc(probes, func(p Probe) bool { return p.Kind == own.Kind && p.Action == own.Action })
		probes = append(probes, own)
	}
	return probes
}

// find returns nil for an attempt that the runner lacks.
func (s probeSet) find(attempt *runnerv1.Attempt) *Probe {
	for i := range s {
		if s[i].Action == attempt.GetAction() && (attempt.GetKind() == "" || s[i].Kind == attempt.GetKind()) {
			return &s[i]
		}
	}
	return nil
}

// attempt makes the attempt, and completes call.Result.
func (p *Probe) attempt(call *Call) {
	result := call.Result
	err := p.Attempt(call)
	if err == nil {
		result.Outcome = cmp.Or(result.Outcome, outcomeOK)
		return
	}
	errno, name := errnoOf(err)
	if errno == 0 && errors.Is(err, errors.ErrUnsupported) {
		result.Outcome = outcomeUnsupported
	}
	result.Outcome = cmp.Or(result.Outcome, p.Failure, p.Action+"_failed")
	result.Rc = cmp.Or(result.Rc, 1)
	result.Errno, result.ErrnoName, result.Error = int32(errno), name, err.Error()
}

func (p *Probe) control(call *Call) *runnerv1.Control {
	if p.Control == nil {
		return &runnerv1.Control{Method: "none", Error: "this probe has no control"}
	}
	control := &runnerv1.Control{Ok: true, Method: cmp.Or(p.Method, "repeated")}
	if err := p.Control(call); err != nil {
		control.Ok, control.Error = false, err.Error()
		_, control.ErrnoName = errnoOf(err)
	}
	return control
}

func errnoOf(err error) (syscall.Errno, string) {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno, unix.ErrnoName(errno)
}
