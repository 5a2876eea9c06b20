package apps

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// ErrNoProgram means that the profile's program is not there to be run.
var ErrNoProgram = errors.New("cannot find the program")

// Options say how a program is run, now or by its wrapper.
type Options struct {
	// Program overrides the profile's.
	Program               string
	AllowRead, AllowWrite []string
	ClearEnv              bool
	KeepEnv               []string
}

func (o Options) grants() ([]grant, error) {
	reads, readErr := reading.to(o.AllowRead)
	writes, writeErr := writing.to(o.AllowWrite)
	return append(reads, writes...), errors.Join(readErr, writeErr)
}

// environment returns flags that "app run" and sandwitness-exec share.
func (o Options) environment() []string {
	var args []string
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

// Arguments returns those with which sandwitness-exec runs the profile's program.
func (p *Profile) Arguments(o Options) ([]string, error) {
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
	args, err := p.policy(o, moved)
	if err != nil {
		return nil, err
	}
	return append(append(args, o.environment()...), "--program", program, "--", name), nil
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
