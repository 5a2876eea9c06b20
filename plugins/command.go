package plugins

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const (
	shellPath  = "/bin/sh"
	systemPath = "/usr/local/bin:/usr/bin:/bin"
)

// outcomeTimeout is that of a command that was ended at its step's timeout.
const outcomeTimeout = "timeout"

// runCommand is the runner's side of a run step. It ends the worker afterwards, and with it all
// that the command left running, whose output and denials would be taken for a later step's.
func (r *run) runCommand(ctx context.Context, stepID string, attempt *runnerv1.Attempt) (*workerReply, error) {
	defer r.stopWorker()
	if r.actorID() != "" {
		defer r.dismissWorker() // a later phase may ask how it ended
	}
	call := r.call(attempt)
	order := &runnerv1.Attempt{
		Kind: call.Kind, Action: call.Action, WholeOutput: call.WholeOutput, Dir: call.commandDir(),
		Target: call.findProgram(), Args: append([]string{call.Target}, call.Args...),
	}
	if call.Shell {
		order.Args = []string{"sh", "-c", r.dir.Script(call.Target)}
	}
	inTime := func() bool { return true }
	if call.TimeoutMs > 0 {
		inTime = time.AfterFunc(time.Duration(call.TimeoutMs)*time.Millisecond, r.worker.Kill).Stop
	}
	reply, err := r.worker.attempt(ctx, stepID, order)
	if inTime() || ctx.Err() != nil {
		return reply, err
	}
	// However the command or its worker ended, that was our doing.
	late := &runnerv1.AttemptResult{}
	if err == nil {
		late = reply.Attempt
	}
	late.Outcome, late.Rc, late.ExitCode, late.Signal, late.KilledByPolicy = outcomeTimeout, 1, nil, "", false
	late.Error = fmt.Sprintf("the command was ended, as it did not finish within %d ms", call.TimeoutMs)
	return &workerReply{Attempt: late}, nil
}

func (c *Call) commandDir() string { return c.Resolve(cmp.Or(c.Dir, ".")) }

// findProgram returns the path of a command's program, or "". The runner searches PATH,
// as the worker would meet denials that are not the command's.
func (c *Call) findProgram() string {
	if c.Shell {
		return shellPath
	}
	view := tree.View{Dir: c.commandDir()}
	if strings.Contains(c.Target, "/") {
		return view.Abs(c.Target)
	}
	for _, dir := range filepath.SplitList(commandPath()) {
		if program := view.Abs(filepath.Join(dir, c.Target)); tree.CouldExecute(program) == nil {
			return program
		}
	}
	return ""
}

func errNotOnPath(name string) error { return fmt.Errorf("%q is not on PATH: %w", name, unix.ENOENT) }

// couldStartCommand is the control of a run step.
func couldStartCommand(c *Call) error {
	if err := unix.Access(c.commandDir()+"/.", unix.X_OK); err != nil {
		return fmt.Errorf("enter %s: %w", c.commandDir(), err)
	}
	program := c.findProgram()
	if program == "" {
		return errNotOnPath(c.Target)
	}
	if err := tree.CouldExecute(program); err != nil {
		return fmt.Errorf("execute %s: %w", program, err)
	}
	return nil
}

// startCommand is the worker's side. Its order names the program, and has all of argv in Args.
func startCommand(c *Call) error {
	if c.Target == "" {
		return errNotOnPath(c.Args[0])
	}
	// Changing directory is a call that the policy may forbid, so it is made only where needed.
	dir := c.Dir
	if dir == c.worker.WorkDir && !c.worker.adrift {
		dir = ""
	}
	// The errno is not passed on, as it would be taken for a refusal of the command.
	if dir != "" && isLaunched() {
		if err := unix.Access(dir+"/.", unix.X_OK); err != nil {
			return fmt.Errorf("the command was not tried, as its folder %s cannot be entered behind the launcher (%s): set dir to one that can", dir, err.Error())
		}
	}
	// A script's "kill 0" reaches the worker too. The worker ends with this step, so this is not undone.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	own := append([]string{"WORK=" + c.worker.WorkDir, "PWD=" + c.Dir}, c.worker.CommandEnvironment...)
	err := runProgram(c, c.Args, dir, overlay(c.worker.environment, own))
	// A pledge's SIGABRT cannot be caught, so on Linux a process that might catch it gets SIGKILL.
	signals := c.worker.DenySignals
	if slices.Contains(signals, unix.SIGABRT) {
		signals = append(slices.Clone(signals), unix.SIGKILL)
	}
	c.Result.KilledByPolicy = slices.ContainsFunc(signals, func(s syscall.Signal) bool { return signalName(s) == c.Result.Signal })
	return err
}

func commandPath() string {
	if path := os.Getenv("PATH"); path != "" {
		return path
	}
	return systemPath
}

// commandEnvironment is what a command gets of the user's environment beyond what a worker has.
// It is a short list, because a command may print its environment into a report.
func commandEnvironment() []string {
	environment := []string{"PATH=" + commandPath()}
	for _, entry := range os.Environ() {
		if name := variableName(entry); name == "TMPDIR" || name == "LANG" || strings.HasPrefix(name, "LC_") {
			environment = append(environment, entry)
		}
	}
	return environment
}

// overlay adds variables to an environment. Only PATH, PWD and WORK replace one that
// is there, since a launcher may have set TMPDIR to a folder that its sandbox allows.
func overlay(environment, added []string) []string {
	environment = slices.Clone(environment)
	for _, entry := range added {
		name := variableName(entry)
		if i := slices.IndexFunc(environment, func(old string) bool { return variableName(old) == name }); i < 0 {
			environment = append(environment, entry)
		} else if name == "PATH" || name == "PWD" || name == "WORK" {
			environment[i] = entry
		}
	}
	return environment
}

func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}
