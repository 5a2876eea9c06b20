//go:build linux

// Package linux enforces a policy on Linux. Prepare does the work in an
// unsandboxed parent, so that Apply is three system calls in the child.
package linux

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/kernelrules"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/promisecalls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// The modes of enforcement.
const (
	// Exact adds a broker, and gives the model's own verdicts. It is the default.
	Exact = "exact"
	// Kernel uses Landlock and seccomp alone.
	Kernel = "kernel"
)

// Options say how to enforce a policy.
type Options struct {
	// Mode is empty for the default.
	Mode string
	// AllowUnenforced names operations, or wildcards over them, that may go unenforced.
	AllowUnenforced []string
	// Program is what a [Child] is to run, or we are. It is empty for a worker, which may
	// narrow a pledge to each of Narrowings.
	Program    string
	Narrowings []pledge.Promises
	// Observe, if set, has exact mode log every access, and is told each promise
	// that a pledge would need.
	Observe func(pledge.Promises)
	// FixedHosts leads each of these normalized names, on any port, to a listener on
	// this machine, as if it were on another.
	FixedHosts map[string]netip.AddrPort
	// AwaitsExtensions is set for a worker that is to consume a sandbox extension.
	AwaitsExtensions bool
}

// A Plan is a policy made ready for this kernel.
type Plan struct {
	Mode  string
	Rules *kernelrules.Rules
	// Ruleset is nil when the policy gives Landlock nothing to do.
	Ruleset *os.File
	Filter  seccomp.Program
	// Nested is set in exact mode if this process is under a broker already. The plan
	// is then for a [Child], and for [Plan.Nest].
	Nested bool

	source   *format.Policy
	policy   *policy.Policy
	promises *broker.Promises
	observe  func(pledge.Promises)
	// fixedHosts is [Options.FixedHosts].
	fixedHosts map[string]netip.AddrPort
	// awaitsExtensions is set if the rules leave room for sandbox extensions.
	awaitsExtensions bool
}

// Prepare plans the enforcement of a policy. It fails rather than enforce less.
func Prepare(p *format.Policy, options Options) (*Plan, error) {
	abi, err := landlock.Version()
	if err != nil {
		return nil, err
	}
	switch cmp.Or(options.Mode, Exact) {
	case Exact:
		return planExact(p, abi, options).assembleExact(abi, options)
	case Kernel:
		if p.Pledge != nil {
			return nil, errors.New("kernel mode cannot enforce pledge: only the broker can hide a path, or tell the loader from the program; " +
				"use --enforce exact")
		}
		if p.Model.NamesHosts() || len(options.FixedHosts) > 0 {
			return nil, errors.New("kernel mode cannot enforce a host list: only the broker can answer lookups, and check where a connection goes; " +
				"use --enforce exact")
		}
		plan := &Plan{Mode: Kernel, Rules: kernelrules.Kernel(p.Model, abi, func() []string { return likelyDirs(options.Program) })}
		if err := refuseLooser(plan.Rules.Looser, options.AllowUnenforced); err != nil {
			return nil, err
		}
		plan.Filter = plan.Rules.Filter.Assemble(calls.Newest)
		plan.Ruleset, err = plan.Rules.Ruleset()
		return plan, err
	default:
		return nil, fmt.Errorf("there is no mode %q; use --enforce exact or kernel", options.Mode)
	}
}

func planExact(p *format.Policy, abi landlock.ABI, options Options) *Plan {
	plan := &Plan{Mode: Exact, source: p, policy: p.Model, observe: options.Observe, fixedHosts: options.FixedHosts}
	switch {
	case p.Pledge != nil:
		plan.addPledge(p.Pledge, abi, options)
	case options.Observe != nil:
		plan.Rules = kernelrules.Observing(p.Model, abi, broker.Privileged())
		promisecalls.Guard(&plan.Rules.Filter, pledge.Stdio)
	case options.AwaitsExtensions:
		plan.Rules, plan.awaitsExtensions = kernelrules.Exact(p.Model.AwaitingExtensions(), abi, broker.Privileged()), true
	default:
		plan.Rules = kernelrules.Exact(p.Model, abi, broker.Privileged())
	}
	if plan.dealsInNames() {
		plan.Rules.FollowHosts()
	}
	return plan
}

// assembleExact makes the filter and the ruleset, if this machine can have a broker.
func (p *Plan) assembleExact(abi landlock.ABI, options Options) (_ *Plan, err error) {
	if options.Program != "" {
		if p.Nested, err = underBroker(); err != nil {
			return nil, err
		}
	}
	supervisor := seccomp.Carry
	if !p.Nested {
		if err := checkExact(abi); err != nil {
			return nil, err
		}
		supervisor = seccomp.Trap
	}
	p.Filter = p.Rules.Filter.Supervised(supervisor).Assemble(calls.Newest)
	p.Ruleset, err = p.Rules.Ruleset()
	return p, err
}

// checkExact says why this machine can have no broker, if that is so.
func checkExact(abi landlock.ABI) error {
	if abi < landlock.HasRefer {
		return fmt.Errorf("exact mode needs Linux 5.19 or later, and this kernel has Landlock ABI %d; use --enforce kernel", abi)
	}
	if scope, _ := procfs.Sysctl("kernel/yama/ptrace_scope"); scope >= 2 {
		return fmt.Errorf("kernel.yama.ptrace_scope is %d, so the broker could not read the sandbox's calls; "+
			"set it to 1, or use --enforce kernel", scope)
	}
	if _, err := unix.Openat2(-1, "", &unix.OpenHow{}); !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EBADF) {
		return fmt.Errorf("exact mode needs openat2, which is refused here (%w), as it is inside kernel mode; "+
			"use --enforce kernel here too, or exact mode for both", err)
	}
	// There is no process 0, so any other error is a filter's.
	if err := unix.PtraceCont(0, 0); !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("exact mode needs ptrace, which is refused here (%w); allow it, or use --enforce kernel", err)
	}
	return nil
}

// A Sandbox is a process that has applied a plan in exact mode.
type Sandbox struct {
	PID int
	// Listener is our descriptor for its trapped calls. The broker takes it over.
	Listener int
	// Inherited are the devices that the process already had open.
	Inherited []uint64
	Log       func(broker.Event)
	// LogsQuietDenials is [broker.Layer.LogsQuietDenials].
	LogsQuietDenials bool
	// Tracer is [broker.Config.Tracer].
	Tracer *tracer.Tracer
}

// Serve starts the broker.
func (p *Plan) Serve(s Sandbox) (*broker.Broker, error) {
	layer := p.layer(s.Inherited, gateway.Config{Env: os.Environ(), LooksUpProxies: true}, s.Log)
	layer.LogsQuietDenials = s.LogsQuietDenials
	return broker.Start(broker.Config{
		Listener: s.Listener, First: s.PID, Layer: layer, Tracer: s.Tracer, Nested: p.compileNested,
	})
}

func (p *Plan) layer(inherited []uint64, config gateway.Config, log func(broker.Event)) *broker.Layer {
	return &broker.Layer{
		Policy: p.policy, Watched: p.Rules.Watched(), Filter: &p.Rules.Filter, MayExecute: p.Rules.MayExecute(),
		Inherited: inherited, Promises: p.promises, Observe: p.observe, Hosts: p.hosts(config), Log: log,
		AwaitsExtensions: p.awaitsExtensions,
	}
}

// Close releases the ruleset. What has been applied stays in force.
func (p *Plan) Close() {
	if p.Ruleset != nil {
		p.Ruleset.Close()
	}
}

// likelyDirs are the places where programs are found.
func likelyDirs(program string) []string {
	var dirs []string
	for _, dir := range append([]string{filepath.Dir(program)}, filepath.SplitList(os.Getenv("PATH"))...) {
		if physical, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(physical) {
			dirs = append(dirs, physical)
		}
	}
	return dirs
}

func refuseLooser(gaps []kernelrules.Gap, accepted []string) error {
	var names, reasons []string
	for _, gap := range gaps {
		name := string(gap.Operation)
		covers := func(pattern string) bool {
			prefix, wildcard := strings.CutSuffix(pattern, "*")
			return pattern == strings.TrimSuffix(name, "*") || wildcard && strings.HasPrefix(name, prefix)
		}
		if !slices.ContainsFunc(accepted, covers) && !slices.Contains(names, name) {
			names, reasons = append(names, name), append(reasons, name+" ("+gap.Reason+")")
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("kernel mode cannot enforce %s; use --enforce exact, or accept that with --allow-unenforced '%s'",
		strings.Join(reasons, ", "), strings.Join(names, ","))
}

// Apply binds the calling thread, which must be locked, and all that it starts.
// The ruleset is a descriptor, which Apply closes, or -1. If brokered, it returns
// the listener, and trapped calls wait until another process serves that.
func Apply(ruleset int, filter seccomp.Program, brokered bool) (listener int, err error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, fmt.Errorf("prctl(PR_SET_NO_NEW_PRIVS): %w", err)
	}
	if ruleset >= 0 {
		if err := landlock.RestrictThread(ruleset); err != nil {
			return -1, err
		}
		unix.Close(ruleset)
	}
	return filter.Install(brokered)
}
