//go:build linux

// Package linux enforces a policy on Linux. Prepare does the work in an
// unsandboxed parent, so that Apply is three system calls in the child.
package linux

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/floor"
	"github.com/sandwitness/sandwitness/runners/internal/linux/gate"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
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
	// Program, if known, is what will be started first.
	Program string
	// Observe, if set, has exact mode log every access, and is told each promise
	// that a pledge would need.
	Observe func(pledge.Promises)
}

// A Plan is a policy made ready for this kernel.
type Plan struct {
	Mode  string
	Floor *floor.Floor
	// Ruleset is nil when the policy gives Landlock nothing to do.
	Ruleset *os.File
	Filter  seccomp.Program
	// Brokered is set when the filter traps calls, which Serve must then answer.
	Brokered bool

	policy   *policy.Policy
	promises *broker.Promises
	observer *broker.Observer
}

// Prepare plans the enforcement of a policy. It fails rather than enforce less.
func Prepare(p *policy.Policy, options Options) (*Plan, error) {
	abi, err := landlock.Version()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Mode: cmp.Or(options.Mode, Exact), policy: p}
	likely := func() []string { return likelyDirs(options.Program) }
	switch {
	case plan.Mode == Exact && options.Observe != nil:
		plan.Floor, err = floor.Observing(p, abi, likely, broker.Privileged()), CheckExact(abi)
		plan.observer = &broker.Observer{Promise: options.Observe, Floor: &plan.Floor.Filter}
		gate.Observe(&plan.Floor.Filter)
	case plan.Mode == Exact:
		plan.Floor, err = floor.Exact(p, abi, likely, broker.Privileged()), CheckExact(abi)
	case plan.Mode == Kernel:
		plan.Floor = floor.Kernel(p, abi, likely)
		err = refuseLooser(plan.Floor.Looser, options.AllowUnenforced)
	default:
		err = fmt.Errorf("there is no mode %q; use --enforce exact or kernel", options.Mode)
	}
	if err != nil {
		return nil, err
	}
	plan.Filter, plan.Brokered = plan.Floor.Filter.Assemble(calls.Newest), plan.Floor.Filter.Traps()
	plan.Ruleset, err = plan.Floor.Ruleset()
	return plan, err
}

// CheckExact says why this machine can have no broker, if that is so.
func CheckExact(abi landlock.ABI) error {
	if abi < landlock.HasRefer {
		return fmt.Errorf("exact mode needs Linux 5.19 or later, and this kernel has Landlock ABI %d; use --enforce kernel", abi)
	}
	if scope, _ := procfs.Sysctl("kernel/yama/ptrace_scope"); scope >= 2 {
		return fmt.Errorf("kernel.yama.ptrace_scope is %d, so the broker could not read the sandbox's calls; "+
			"set it to 1, or use --enforce kernel", scope)
	}
	return nil
}

// Serve starts the broker for a process that has applied the plan and holds the
// listener. Inherited are the devices that the process already had open.
func (p *Plan) Serve(pid, listener int, inherited []uint64, log func(broker.Event)) (*broker.Broker, error) {
	return broker.Start(pid, listener, broker.Config{
		Policy: p.policy, Watched: p.Floor.Watched(), MayExecute: p.Floor.MayExecute, Inherited: inherited, Log: log,
		Promises: p.promises, Observer: p.observer,
	})
}

// Close releases the ruleset. What has been applied stays in force.
func (p *Plan) Close() {
	if p.Ruleset != nil {
		p.Ruleset.Close()
	}
}

// RulesetFD is the ruleset as Apply takes it.
func (p *Plan) RulesetFD() int {
	if p.Ruleset == nil {
		return -1
	}
	return int(p.Ruleset.Fd())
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

func refuseLooser(gaps []floor.Gap, accepted []string) error {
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
