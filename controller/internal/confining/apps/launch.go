package apps

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/confining/setup"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// ErrNoProgram means that the profile's program is not there to be run.
var ErrNoProgram = errors.New("cannot find the program")

// Options say how a program is run, now or by its wrapper.
type Options struct {
	// Program overrides the profile's.
	Program               string
	AllowRead, AllowWrite []string
	Hosts                 load.HostFlags
	ClearEnv              bool
	KeepEnv               []string
}

func (o Options) grants() ([]grant, error) {
	reads, readErr := reading.to(o.AllowRead)
	writes, writeErr := writing.to(o.AllowWrite)
	return append(reads, writes...), errors.Join(readErr, writeErr)
}

// sharedFlags returns flags that "app run" and sandwitness-exec share.
func (o Options) sharedFlags() []string {
	args := o.Hosts.Arguments()
	if o.ClearEnv {
		args = append(args, "--clear-env")
	}
	for _, name := range o.KeepEnv {
		args = append(args, "--keep-env", name)
	}
	return args
}

// locate finds a program without following its last name, which may be a link.
func locate(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", envelope.NotFound.Errorf("%w: %w\nhint: give its location with -a", ErrNoProgram, err)
	}
	return physicalEntry(path)
}

func (p *Profile) locate(o Options) (string, error) {
	return locate(cmp.Or(o.Program, p.Program, p.Name))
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
	args, err := p.policy(o, moved, npm)
	if err != nil {
		return nil, err
	}
	supplied, err := supply(args, setup.Run{Program: program, Args: arguments, Env: launch.Environment(os.Environ())})
	if err != nil {
		return nil, err
	}
	launch.Env, launch.Notes = append(launch.Env, supplied.Env...), supplied.Notes
	if o.ClearEnv || len(o.KeepEnv) > 0 {
		o.KeepEnv = slices.Concat(o.KeepEnv, envelope.Map(launch.Env, variableName))
	}
	launch.Args = slices.Concat(args, definitions(supplied.Params), o.sharedFlags(), []string{"--program", program, "--", name})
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
