//go:build linux

// Package linux enforces a policy on Linux. Prepare does the work in an
// unsandboxed parent, so that Apply is three system calls in the child.
package linux

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/floor"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// The modes of enforcement.
const (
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
}

// A Plan is a policy made ready for this kernel.
type Plan struct {
	Mode                 string
	Stricter, Unenforced []floor.Gap
	// Ruleset is nil when the policy gives Landlock nothing to do.
	Ruleset *os.File
	Filter  seccomp.Program
}

// Prepare plans the enforcement of a policy. It fails rather than enforce less.
func Prepare(p *policy.Policy, options Options) (*Plan, error) {
	if options.Mode != "" && options.Mode != Kernel {
		return nil, fmt.Errorf("cannot enforce in mode %q; use --enforce kernel", options.Mode)
	}
	abi, err := landlock.Version()
	if err != nil {
		return nil, err
	}
	f := floor.Kernel(p, abi, likelyDirs(options.Program))
	if err := refuseLooser(f.Looser, options.AllowUnenforced); err != nil {
		return nil, err
	}
	ruleset, err := f.Ruleset()
	if err != nil {
		return nil, err
	}
	return &Plan{
		Mode: Kernel, Stricter: f.Stricter, Unenforced: f.Looser,
		Ruleset: ruleset, Filter: f.Filter.Assemble(calls.Newest),
	}, nil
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
	return fmt.Errorf("kernel mode cannot enforce %s; accept that with --allow-unenforced '%s'",
		strings.Join(reasons, ", "), strings.Join(names, ","))
}

// Apply binds the calling thread, which must be locked, and all that it starts.
// The ruleset is a descriptor, which Apply closes, or -1.
func Apply(ruleset int, filter seccomp.Program) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("prctl(PR_SET_NO_NEW_PRIVS): %w", err)
	}
	if ruleset >= 0 {
		if err := landlock.RestrictThread(ruleset); err != nil {
			return err
		}
		unix.Close(ruleset)
	}
	_, err := filter.Install(false)
	return err
}
