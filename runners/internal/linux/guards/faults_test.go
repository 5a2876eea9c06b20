//go:build linux

package guards

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// restrictSelf gives up own/ on more threads than Landlock has layers, as a
// library does that binds every thread in turn.
func restrictSelf([]string) {
	ruleset := must(landlock.New(landlock.ReadFile, 0, 0))
	for _, dir := range []string{"/yes", "/not"} {
		check(ruleset.GrantPath(must(unix.Getwd())+dir, landlock.ReadFile))
	}
	restrict := func() error {
		runtime.LockOSThread()
		check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return landlock.RestrictThread(int(ruleset.File.Fd()))
	}
	done := make(chan error)
	for range 20 {
		go func() { done <- restrict() }()
		check(<-done)
	}
	check(restrict())
	_ = ruleset.GrantPath(must(unix.Getwd())+"/own", landlock.ReadFile) // too late to count
	readBoth(nil)
}

func TestAProgramsOwnLandlockHolds(t *testing.T) {
	f := newFixture(t)
	f.expect(unconfined, child("landlock"), outcomes{"yes": "yes", "not": "not", "own": "EACCES"})
	f.expect(exact, child("landlock"), outcomes{"yes": "yes", "not": "EPERM", "own": "EACCES"})
}

func TestKernelModeInsideExactMode(t *testing.T) {
	outer := newFixture(t)
	inner := outer
	inner.profile = inner.denying("own")
	outer.expect(exact, inner.under(kernel, child("read")), outcomes{"yes": "yes", "not": "EPERM", "own": "EACCES"})
}

// refuses checks that the program never ran, and that the user is told what to do.
func (f fixture) refuses(command []string, advice string) {
	f.Helper()
	if r := f.start(command); r.status != 71 || len(r.said) > 0 || !strings.Contains(r.stderr, advice) {
		f.Errorf("want status 71, no run and %q; got %+v", advice, r)
	}
}

func TestAListenerAlreadyInPlace(t *testing.T) {
	f := newFixture(t)
	f.refuses(child("listener", f.under(exact, child("read"))...), "use --enforce kernel")
}

func TestExactModeInsideKernelMode(t *testing.T) {
	f := newFixture(t)
	f.refuses(f.with("(version 1)(allow default)").under(kernel, f.under(exact, child("read"))), "inside kernel mode")
}

// holdListener is a supervisor that is not ours, as WSL2 has.
func holdListener(command []string) {
	listener := must(linux.Apply(-1, new(seccomp.Filter).Assemble(calls.Newest), true))
	must(unix.FcntlInt(uintptr(listener), unix.F_SETFD, 0))
	check(unix.Exec(command[0], command, os.Environ()))
}

func hideLandlock(command []string) {
	var filter seccomp.Filter
	filter.Add(unix.SYS_LANDLOCK_CREATE_RULESET, seccomp.Fail(unix.ENOSYS))
	must(linux.Apply(-1, filter.Assemble(calls.Newest), false))
	check(unix.Exec(command[0], command, os.Environ()))
}

func TestNoLandlock(t *testing.T) {
	f := newFixture(t)
	for _, mode := range []string{exact, kernel} {
		f.refuses(child("no-landlock", f.under(mode, child("read"))...), "CONFIG_SECURITY_LANDLOCK")
	}
}

// outliveBroker leaves a process behind that kills this sandbox's broker.
func outliveBroker(args []string) {
	if len(args) == 0 {
		broker := os.NewFile(uintptr(must(unix.PidfdOpen(os.Getppid(), 0))), "broker")
		command := child("orphan", "kill")
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{broker}
		check(cmd.Run())
		time.Sleep(time.Minute)
		return
	}
	const broker = 3
	sayContent("before", "yes/file")
	check(unix.PidfdSendSignal(broker, unix.SIGKILL, nil, 0))
	for second(unix.Poll([]unix.PollFd{{Fd: broker, Events: unix.POLLIN}}, -1)) != nil {
		runtime.Gosched()
	}
	readBoth(nil)
	say("write", os.WriteFile("not/file", nil, 0))
	var filter seccomp.Filter
	filter.Add(unix.SYS_OPENAT, seccomp.Trap)
	_, errno := must(filter.Assemble(calls.Newest).Loader(true, -1)).Load()
	say("new listener", errno)
}

func TestAKilledBroker(t *testing.T) {
	f := newFixture(t)
	r := f.start(f.under(exact, child("orphan")))
	for key, want := range (outcomes{"before": "yes", "yes": "ENOSYS", "not": "ENOSYS", "write": "ENOSYS", "new listener": "ENOSYS"}) {
		if r.said[key] != want {
			t.Errorf("%s is %q, want %q", key, r.said[key], want)
		}
	}
	if r.status != 71 || !strings.Contains(r.stderr, "the broker has died") || !strings.Contains(r.stderr, "run it again") {
		t.Errorf("status %d: %s", r.status, r.stderr)
	}
}
