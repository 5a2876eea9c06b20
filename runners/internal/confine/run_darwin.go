package confine

import (
	"errors"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt/libsandbox"
)

func asBroker([]string) (int, bool) { return 0, false }

func run(r *request) (int, error) {
	switch {
	case r.pledges():
		return 0, failure{exitUsage, errors.New("macOS cannot enforce --promises or --unveil; give a profile")}
	case r.enforce != "" || r.allowUnenforced != nil:
		return 0, failure{exitUsage, errors.New("--enforce and --allow-unenforced are for Linux; macOS enforces the whole profile")}
	case r.log != "":
		return 0, failure{exitUsage, errors.New("--log is for Linux; macOS reports denials in the unified log")}
	case r.record != "":
		return r.recordFromLog()
	}
	linked, err := r.link()
	if err != nil {
		return 0, failure{exitBadProfile, err}
	}
	library, err := libsandbox.Open()
	if err != nil {
		return 0, err
	}
	profile, err := library.Compile(linked)
	if errors.Is(err, libsandbox.ErrRefused) {
		return 0, failure{exitBadProfile, err}
	} else if err != nil {
		return 0, err
	}
	program, err := r.program()
	if err != nil {
		return 0, err
	}
	environment := r.environment()
	if err := library.Apply(profile); err != nil {
		return 0, err
	}
	err = syscall.Exec(program, r.command, environment)
	if errors.Is(err, syscall.ENOEXEC) {
		err = syscall.Exec("/bin/sh", append([]string{"sh", program}, r.command[1:]...), environment)
	}
	return 0, r.cannotStart(err)
}

func (r *request) link() (*seatbelt.Program, error) {
	sources, err := r.sources()
	if err != nil {
		return nil, err
	}
	program, err := seatbelt.Link(sources, sbpl.Options{Params: r.params, Fallbacks: host.Fallbacks(), OS: host.OS(), Import: r.find})
	if err != nil {
		return nil, err
	}
	if program.Fault != nil {
		r.say("warning: the profile is left to libsandbox, as the model cannot compile it: %v", program.Fault)
	} else {
		r.warn(program.Model)
	}
	return program, nil
}
