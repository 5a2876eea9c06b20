package plugins

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/plugins/internal/process"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	"github.com/sandwitness/sandwitness/plugins/internal/wire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A launcher is a policy's own command, which confines the worker in place of the back end.
type launcher struct {
	// command has its variables substituted. The worker's command line is added to it.
	command []string
	// dir and environment are what it starts with.
	dir         string
	environment []string
	// needsCopy is set once the launcher has been seen to hide the runner's file.
	needsCopy bool
	// placeholders has the control, from before the launcher started, of each step
	// whose target the launcher then made.
	placeholders map[*runnerv1.Attempt]*runnerv1.Control
}

// launcherErrnos are the ways in which mounts, namespaces and filters refuse. Most are also
// everyday errors, and the control tells the two apart.
var launcherErrnos = []syscall.Errno{
	syscall.EPERM, syscall.EACCES, syscall.EROFS, syscall.ENOENT, syscall.ENOTDIR, syscall.EBUSY, syscall.EXDEV, syscall.ESRCH,
	syscall.ECONNREFUSED, syscall.ENETUNREACH, syscall.EHOSTUNREACH, syscall.EADDRNOTAVAIL,
	syscall.EAFNOSUPPORT, syscall.EPROTONOSUPPORT, syscall.EOPNOTSUPP, syscall.ENOSYS,
}

// prepareLauncher sets r.launcher, and keeps of the back end's sandbox only its model.
func (r *run) prepareLauncher() error {
	written, options := r.request.GetPolicy(), r.request.GetOptions()
	if len(r.request.GetPorts()) > 0 || options.GetDebug() || len(options.GetBreakAt()) > 0 {
		return badRequest(errors.New("a launcher confines the worker before it starts, so it can have no instrumentation and no debugger"))
	}
	command, err := r.dir.LauncherCommand(written)
	if err != nil {
		return badRequest(err)
	}
	l := &launcher{command: command, dir: r.call(nil).Abs(cmp.Or(written.GetParams()["CWD"], r.dir.Path)), environment: launcherEnvironment(written.GetParams())}
	if info, err := os.Stat(l.dir); err != nil || !info.IsDir() {
		return badRequest(fmt.Errorf("the launcher starts in CWD, %q, which is not a folder\nhint: list it under fixtures.dirs", l.dir))
	}
	if strings.Contains(command[0], "/") {
		command[0] = tree.View{Dir: l.dir}.Abs(command[0])
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return asApplyFailure(fmt.Errorf("the launcher cannot be run: %w\n"+
			"hint: name a program on PATH, or give its path from CWD; each argument is an item of its own in the list", err))
	}
	r.launcher, r.sandbox = l, &Sandbox{
		Fidelity: runnerv1.Fidelity_FIDELITY_NATIVE, Enforcement: &runnerv1.Enforcement{Mode: "launcher"},
		DenialErrnos: launcherErrnos, DenySignals: []syscall.Signal{syscall.SIGSYS},
		Warnings: r.sandbox.Warnings, Rules: r.sandbox.Rules, Predict: r.sandbox.Predict, Prove: r.sandbox.Prove,
	}
	if options.GetEnforce() != "" {
		r.sandbox.Warnings = append(r.sandbox.Warnings, "--enforce has no effect on a launcher")
	}
	return nil
}

// launcherEnvironment is what the controller let the runner have. A policy's HOME and TMPDIR
// replace the user's, so that the tool and the model mean the same folders.
func launcherEnvironment(params map[string]string) []string {
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"HOME", "PATH", "TMPDIR", "LANG"}, name) && !strings.HasPrefix(name, "LC_")
	})
	for _, name := range []string{"HOME", "TMPDIR"} {
		if value := params[name]; value != "" {
			environment = append(environment, name+"="+value) // os/exec keeps the last
		}
	}
	return environment
}

// startLaunched leaves r.worker running behind the launcher, and waiting for its set-up.
func (r *run) startLaunched(ctx context.Context) error {
	absentBefore := r.controlsOfAbsentTargets()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if !r.launcher.needsCopy {
		err = r.launch(ctx, self)
	}
	// Many policies hide the folder that we are installed in, and few hide the one that they start in.
	if r.launcher.needsCopy || err != nil && ctx.Err() == nil {
		if errWithCopy := r.launchCopy(ctx, self); errWithCopy != nil {
			return asApplyFailure(explainLaunchFailure(cmp.Or(err, errWithCopy), self))
		}
		r.launcher.needsCopy, err = true, nil
	}
	r.launcher.notePlaceholders(absentBefore)
	return err
}

func explainLaunchFailure(err error, self string) error {
	if !strings.Contains(err.Error(), self) {
		return err
	}
	return fmt.Errorf("%w\nhint: the launcher must let %s be read and run, or else a copy of it in ${WORK}", err, self)
}

// launchCopy starts a copy of the runner's file that is in ${WORK} only until it runs.
func (r *run) launchCopy(ctx context.Context, self string) error {
	dir := r.call(nil).Resolve(r.launcher.dir)
	inWork := policy.Within(dir, r.dir.Path)
	if !inWork {
		dir = r.dir.Path
	}
	path := filepath.Join(dir, "."+workerName)
	if err := copyProgram(self, path); err != nil {
		return err
	}
	defer os.Remove(path)
	// A launcher that joins its arguments for a shell would split such a path.
	if inWork && strings.ContainsAny(path, " \t\n'\"\\$`&;|<>()*?[") {
		return r.launch(ctx, "./."+workerName)
	}
	return r.launch(ctx, path)
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

// launch runs the launcher on a worker's program, and waits to hear from the worker.
func (r *run) launch(ctx context.Context, program string) error {
	l := r.launcher
	// A step of an earlier worker, or the launcher, may have changed the file.
	if err := r.dir.WritePolicy(r.request.GetPolicy()); err != nil {
		return err
	}
	started, err := process.Start(ctx, process.Spec{Launcher: slices.Concat(l.command, []string{program, launchedFlag}), Dir: l.dir, Env: l.environment})
	if err != nil {
		return fmt.Errorf("the launcher did not start: %w", err)
	}
	worker := &workerProcess{Process: started, sandbox: r.sandbox, replies: bufio.NewReader(started.Replies), launched: true}
	if chatter, err := wire.SkipToMark(worker.replies); err != nil {
		defer started.Close()
		_, status := worker.awaitExit()
		_, stderr := started.Stderr.Take()
		return fmt.Errorf("the launcher %s ended before the worker ran (%s): %s", l.command[0], status,
			cmp.Or(strings.TrimSpace(stderr), strings.TrimSpace(chatter), "it printed nothing"))
	}
	r.worker = worker
	return nil
}
