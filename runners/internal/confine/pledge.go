package confine

import (
	"errors"
	"os"
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// pledges reports whether the policy is a pledge, and not a profile.
func (r *request) pledges() bool { return r.promises != nil || r.unveil != nil }

func (r *request) promise(promises string) error {
	if r.promises != nil {
		promises = *r.promises + " " + promises
	}
	r.promises = &promises
	return nil
}

func (r *request) addUnveil(value string) error {
	letters, name, found := strings.Cut(value, ":")
	if !found || strings.Contains(letters, "/") {
		return errors.New("it must be LETTERS:PATH, such as rw:/tmp")
	}
	r.unveil = append(r.unveil, pledge.Path{Name: name, Letters: letters})
	return nil
}

// compilePledge gives the promises to the program that is executed, and lets that
// program run whatever is unveiled.
func (r *request) compilePledge(program string) (*pledge.Pledge, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	options := pledge.Options{Lookup: host.Lookup, Dir: dir}
	for len(options.Programs) <= policy.MaxInterpreters && program != "" {
		if !path.IsAbs(program) {
			program = dir + "/" + program
		}
		file := policy.Resolve(program, true, host.Lookup)
		if file.Vnode != policy.RegularFile {
			break
		}
		options.Programs = append(options.Programs, file.Path)
		program = host.InterpreterOf(file.Path)
	}
	p, err := pledge.Compile(pledge.Spec{ExecPromises: r.promises, Unveil: r.unveil, File: "the command line"}, options)
	if err != nil {
		return nil, failure{exitBadProfile, err}
	}
	return p, nil
}
