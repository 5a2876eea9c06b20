//go:build linux

package linux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// trialName is the argv[0] with which this program starts itself for [Try]. The next
// argument is a mode, for the process that is to apply it, or else insideTrial.
const trialName, insideTrial = "sandwitness-trial", "inside"

const ownExecutable = "/proc/self/exe"

// The exact profile has the broker open files and bind sockets. It denies no address
// that the trial uses.
var trialProfiles = map[string]string{
	Kernel: `(version 1)(allow default)(deny file-write-data (literal "/dev/zero"))`,
	Exact:  `(version 1)(allow default)(deny file-write-data (literal "/dev/zero"))(deny network-bind (literal "/denied"))`,
}

// Try confines a real process in a mode, and says what went wrong if it did not get
// just what its policy allows.
func Try(mode string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	trial := exec.CommandContext(ctx, ownExecutable, mode)
	trial.Args[0], trial.WaitDelay = trialName, time.Second
	output, err := trial.CombinedOutput()
	if err != nil && len(output) > 0 {
		return errors.New(strings.TrimSpace(string(output)))
	}
	return err
}

func init() {
	if len(os.Args) != 2 || os.Args[0] != trialName {
		return
	}
	runtime.LockOSThread()
	stage := confineTrial
	if os.Args[1] == insideTrial {
		stage = attemptTrial
	}
	if err := stage(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func confineTrial(mode string) error {
	profile, err := load.Compile(load.Text(trialName, trialProfiles[mode]), format.Environment{})
	if err != nil {
		return err
	}
	plan, err := Prepare(profile, Options{Mode: mode, AllowUnenforced: []string{"*"}})
	if err != nil {
		return err
	}
	args := []string{trialName, insideTrial}
	if mode == Kernel {
		if _, err := Apply(int(plan.Ruleset.Fd()), plan.Filter, false); err != nil {
			return err
		}
		return unix.Exec(ownExecutable, args, nil)
	}
	child, err := plan.Fork(ownExecutable, args, nil)
	if err != nil {
		return err
	}
	var status unix.WaitStatus
	reaper := tracer.New(func(pid int, changed unix.WaitStatus) {
		if pid == child.PID {
			status = changed
		}
	})
	explain := func(event broker.Event) {
		if event.Stricter {
			fmt.Fprintln(os.Stderr, event.Message)
		}
	}
	if _, err := plan.Serve(Sandbox{PID: child.PID, Listener: child.Listener, Log: explain, Tracer: reaper}); err != nil {
		return err
	}
	if err := errors.Join(child.Run(), reaper.Run()); err != nil || status == 0 {
		return err
	}
	return errors.New("a confined process did not work; use the other mode, and report this")
}

// attemptTrial makes its calls a second time as a process that is not dumpable, which
// the broker can serve only by tracing it.
func attemptTrial(string) error {
	for range 2 {
		if _, err := unix.Open("/dev/zero", unix.O_WRONLY, 0); err == nil {
			return errors.New("a denied file was opened")
		}
		if _, err := unix.Open(os.DevNull, unix.O_WRONLY, 0); err != nil {
			return fmt.Errorf("an allowed file could not be opened: %w", err)
		}
		socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		if err == nil {
			err = unix.Bind(socket, &unix.SockaddrUnix{}) // the kernel picks an abstract name
		}
		if err != nil {
			return fmt.Errorf("an allowed address could not be bound: %w", err)
		}
		if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
			return err
		}
	}
	return nil
}
