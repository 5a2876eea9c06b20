//go:build linux || openbsd

package confine

import (
	"os"
	"path"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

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
