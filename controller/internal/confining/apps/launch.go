package apps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/confining/setup"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// ErrNoProgram means that the profile's program is not there to be run.
var ErrNoProgram = errors.New("cannot find the program")

// locate finds a program without following its last name, which may be a link.
func locate(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", envelope.NotFound.Errorf("%w: %w\nhint: give its location with -a", ErrNoProgram, err)
	}
	return physicalEntry(path)
}

func (p *Profile) locate(o Options) (string, error) {
	if p.TakesCommand(o) {
		return "", fmt.Errorf("%s names no program\nhint: give one with -a", p.File)
	}
	return locate(cmp.Or(o.Program, p.Program, p.Name))
}

// TakesCommand reports whether neither the profile nor the options name the program.
func (p *Profile) TakesCommand(o Options) bool {
	return o.Program == "" && (p.Program == anyProgram || p.Name == "")
}

// A Launch says how sandwitness-exec is to run a profile's program.
type Launch struct {
	Args []string
	// Env holds variables to set, as NAME=VALUE.
	Env []string
	// Notes are for the user to read.
	Notes []string
}

// Launch prepares a run of the profile's program.
func (p *Profile) Launch(o Options, arguments []string) (*Launch, error) {
	name, err := p.locate(o)
	if err != nil {
		return nil, err
	}
	program, err := unwrap(name)
	if err != nil {
		return nil, err
	}
	var moved string
	if program != name {
		// Programs such as git and busybox act on the name that they are called by.
		name, moved = strings.TrimSuffix(program, movedSuffix), program
	}
	launch := &Launch{}
	var npm *npmSettings
	if p.wantsNpmRegistries() {
		if npm, err = askNpm(npmProgram{name: name, file: program}); err != nil {
			return nil, err
		}
		launch.Env = npm.environment()
	}
	c, err := p.confine(o, moved, npm)
	if err != nil {
		return nil, err
	}
	supplied, err := c.supply(setup.Run{Program: program, Args: arguments, Env: launch.Environment(os.Environ())})
	if err != nil {
		return nil, err
	}
	if len(supplied.Params) > 0 {
		// A grant must keep shut what the profile denies by these parameters.
		maps.Copy(supplied.Params, o.Params)
		o.Params = supplied.Params
		if c, err = p.confine(o, moved, npm); err != nil {
			return nil, err
		}
	}
	if err := c.refuseDeadDenies(); err != nil {
		return nil, err
	}
	launch.Env, launch.Notes = append(launch.Env, supplied.Env...), supplied.Notes
	if o.clearsEnvironment() {
		o.KeepEnv = slices.Concat(o.KeepEnv, envelope.Map(launch.Env, variableName))
	}
	launch.Args = slices.Concat(c.arguments(), o.sharedFlags(), []string{"--from-app", "--program", program, "--", name}, arguments)
	return launch, nil
}

// Environment returns the caller's variables, with those of the launch in place of any of their names.
func (l *Launch) Environment(inherited []string) []string {
	names := envelope.Map(l.Env, variableName)
	kept := slices.DeleteFunc(slices.Clone(inherited), func(entry string) bool { return slices.Contains(names, variableName(entry)) })
	return append(kept, l.Env...)
}

func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// unwrap returns the program behind any wrappers, which the profile may not let run.
func unwrap(path string) (string, error) {
	const maxWrappers = 8
	for range maxWrappers {
		w, ok := readWrapper(path)
		if !ok {
			return locate(path)
		}
		path = w.program
	}
	return "", fmt.Errorf("the wrappers of %s form a loop", path)
}
