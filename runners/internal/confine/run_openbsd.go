package confine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/runners/internal/openbsd"
)

func asBroker([]string) (int, bool) { return 0, false }

func run(r *request) (int, error) {
	if err := r.checkForOpenBSD(); err != nil {
		return 0, err
	}
	program, absent := r.program()
	p, err := r.compilePledge(program)
	if err = cmp.Or(err, absent); err != nil {
		return 0, err
	}
	plan, err := openbsd.ForProgram(p, slices.ContainsFunc(p.Programs(), openbsd.Dynamic), host.Lookup)
	if err != nil {
		return 0, failure{exitUsage, err}
	}
	for _, warning := range plan.Warnings {
		r.say("%s", warning)
	}
	if r.verbose {
		for _, u := range plan.Unveil {
			r.say("unveil %s:%s", u.Letters, u.Path)
		}
	}
	if err := plan.Apply(openbsd.System{}); err != nil {
		return 0, err
	}
	return 0, r.cannotStart(syscall.Exec(program, r.command, r.environment()))
}

func (r *request) checkForOpenBSD() error {
	if !r.pledges() {
		return errors.New("an SBPL profile cannot be enforced on OpenBSD: use --promises and --unveil")
	}
	for _, option := range []struct {
		name  string
		given bool
	}{
		{"--enforce", r.enforce != ""},
		{"--allow-unenforced", r.allowUnenforced != nil},
		{"--log", r.log != ""},
		{"--record", r.record != ""},
		{"--import-path", r.importPaths != nil},
	} {
		if option.given {
			return failure{exitUsage, fmt.Errorf("%s has no meaning on OpenBSD", option.name)}
		}
	}
	return nil
}
