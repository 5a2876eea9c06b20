package apps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/confining/setup"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/tempdir"
)

// ErrNoProgram means that the profile's program is not there to be run.
var ErrNoProgram = errors.New("cannot find the program")

// locate finds a program without following its last name, which may be a link.
func locate(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", envelope.NotFound.Errorf("%w: %w\nhint: give its location with -a, or if the profile names no program, put the whole command after --", ErrNoProgram, err)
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

// IsLearned reports whether the header is one that "learn" wrote.
func (p *Profile) IsLearned() bool { return strings.HasSuffix(p.Title, " (learned)") }

// A Launch says how sandwitness-exec is to run a profile's program.
type Launch struct {
	// Env is the whole environment. It holds no secret, so neither does any process of ours from then on.
	Args, Env []string
	// Notes are for the user to read.
	Notes []string

	tempDir string
}

// Abandon removes what was made for a launch that did not happen.
func (l *Launch) Abandon() { tempdir.Remove(l.tempDir) }

// Launch prepares a run of the profile's program, by a caller that has this environment.
func (p *Profile) Launch(o Options, arguments, environment []string) (*Launch, error) {
	// The process is about to become sandwitness-exec, so to collect the first megabytes of garbage gains nothing.
	const gcPercent = 800
	debug.SetGCPercent(gcPercent)
	go secretValue() // It is slow to compile, and is not needed until the profile has been.
	found, err := p.locate(o)
	if err != nil {
		return nil, err
	}
	t, err := unwrap(found)
	if err != nil {
		return nil, err
	}
	l := &Launch{}
	if err := l.makeTempDir(o); err != nil {
		return nil, err
	}
	if err := l.prepare(p, o, t, arguments, environment); err != nil {
		l.Abandon()
		return nil, err
	}
	return l, nil
}

// makeTempDir makes the run's own folder, unless the user named one, and has profiles compile with it as TMPDIR.
func (l *Launch) makeTempDir(o Options) (err error) {
	if o.Params["TMPDIR"] != "" {
		return nil
	}
	if l.tempDir, err = tempdir.Make(); err != nil {
		l.Notes = append(l.Notes, fmt.Sprintf("this run has no temporary folder of its own: %v", err))
		return nil
	}
	return os.Setenv("TMPDIR", l.tempDir)
}

func (l *Launch) prepare(p *Profile, o Options, t target, arguments, environment []string) error {
	c, err := p.confine(o, t)
	if err != nil {
		return err
	}
	var set []string
	// An environment that is to be empty gets the folder only if the profile asks where it is.
	if dir := cmp.Or(o.Params["TMPDIR"], l.tempDir); dir != "" {
		if environment = overlay(environment, tempVariables(dir)); c.compiled.Params["TMPDIR"] != "" {
			set = tempVariables(dir)
		}
	}
	if c.npm != nil {
		set, l.Notes = append(set, c.npm.environment()...), append(l.Notes, c.npm.notes(o)...)
	}
	passed := slices.Concat(o.PassEnv, o.KeepEnv)
	harmless, _ := dropSecrets(environment, passed)
	supplied, err := c.supply(setup.Run{Program: t.file, Args: arguments, Env: overlay(harmless, set)}, o)
	if err != nil {
		return err
	}
	if len(supplied.Params) > 0 {
		// A grant must keep shut what the profile denies by these parameters.
		maps.Copy(supplied.Params, o.Params)
		o.Params = supplied.Params
		if c, err = p.confine(o, t); err != nil {
			return err
		}
	}
	if err := p.seal(c, o, t); err != nil {
		return err
	}
	set = overlay(set, supplied.Env)
	harmless, dropped := dropSecrets(environment, append(passed, supplied.PassEnv...))
	l.Env, l.Notes = overlay(harmless, set), append(l.Notes, supplied.Notes...)
	if o.clearsEnvironment() {
		o.KeepEnv = slices.Concat(o.KeepEnv, envelope.Map(set, variableName))
	} else {
		l.Notes = append(l.Notes, droppedNote(dropped, supplied.Env)...)
	}
	cwd, _ := os.Getwd() // Without it, the notes count as said for every folder.
	l.Notes = append(unsaid(o.Wrapper, cwd, supplied.DirNotes), unsaid(o.Wrapper, "", l.Notes)...)
	origin := []string{"--from-app"}
	if o.Wrapper != "" {
		origin = append(origin, "--from-wrapper")
	}
	l.Args = slices.Concat(c.arguments(), o.sharedFlags(), origin, []string{"--temp-dir", l.tempDir, "--program", cmp.Or(supplied.Program, t.file), "--", t.name}, arguments)
	return nil
}

// seal is the last step for a confinement. It refuses what sandwitness-exec would, and protects what decides the next run.
func (p *Profile) seal(c *confinement, o Options, t target) error {
	refusal := make(chan error)
	go func(compiled *format.Policy) { refusal <- compiled.Refusal(compiled.MistakenDenies()) }(c.compiled)
	err := c.protect(p.inputs(c, o, t), p.Origin == builtin && len(o.Rules) == 0)
	return cmp.Or(<-refusal, err)
}

// A target is a program behind any wrappers, which the profile may not let run.
type target struct {
	// file is executed, and sees name as its own. Programs such as git and busybox act on that.
	file, name string
	wrappers   []string
}

func unwrap(path string) (t target, err error) {
	const maxWrappers = 8
	for range maxWrappers {
		if w, ok := readWrapper(path); ok {
			t.wrappers, path = append(t.wrappers, path), w.program
			continue
		}
		t.file, err = locate(path)
		if t.name = t.file; t.wrappers != nil {
			t.name = strings.TrimSuffix(t.file, movedSuffix)
		}
		return t, err
	}
	return t, fmt.Errorf("the wrappers of %s form a loop", path)
}
