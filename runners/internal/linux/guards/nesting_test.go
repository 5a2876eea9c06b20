//go:build linux

package guards

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

func init() {
	children["both"] = readAndWriteBoth
	children["two-users"] = func(nested []string) {
		check(exec.Command(nested[0], nested[1:]...).Run())
		check(syscall.Seteuid(54321))
		readBoth(nil)
	}
	children["shed"] = shedTheInnerPolicy
	children["debug"] = func([]string) {
		cmd := exec.Command(must(os.Executable()), childFlag, "idle")
		cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Pdeathsig: unix.SIGKILL}
		say("trace", cmd.Start())
	}
}

func readAndWriteBoth([]string) {
	readBoth(nil)
	for _, dir := range []string{"yes", "not", "own"} {
		say("write "+dir, os.WriteFile(dir+"/new", nil, 0o600))
	}
}

// with returns the fixture under another profile.
func (f fixture) with(profile string) fixture {
	f.profile = profile
	return f
}

// limitingWrites traps no read, so the tracer has to carry those of an inner sandbox.
func (f fixture) limitingWrites() fixture {
	return f.with(fmt.Sprintf("(version 1)(allow default)(deny file-write* (subpath %q))", f.path("not")))
}

func TestNestedPoliciesBothBind(t *testing.T) {
	f := newFixture(t)
	inner := f.with(f.denying("own")).under(exact, child("both"))
	want := outcomes{"yes": "yes", "not": "EPERM", "own": "EPERM", "write yes": "ok", "write not": "EPERM", "write own": "EPERM"}
	f.expect(exact, inner, want)
	f.with("(version 1)(allow default)").expect(exact, f.under(exact, inner), want)
	want["not"] = "not"
	f.limitingWrites().expect(exact, inner, want)

	tool := filepath.Join(testenv.Bin(t), "sandwitness-exec")
	pledged := []string{tool, "--promises", "stdio rpath wpath cpath", "--unveil", "rwc:yes", "--unveil", "rwc:not"}
	want = outcomes{"yes": "yes", "not": "EPERM", "own": "ENOENT", "write yes": "ok", "write not": "EPERM", "write own": "ENOENT"}
	f.expect(exact, append(pledged, child("both")...), want)
	// Empty promises allow nothing, and must not be taken for none.
	if r := f.start(f.under(exact, slices.Concat([]string{tool, "--promises", ""}, child("both")))); r.status != -1 || len(r.said) > 0 {
		t.Errorf("with no promises: %+v", r)
	}
}

func TestEachNestedSandboxLogsItsOwnDenials(t *testing.T) {
	f := newFixture(t)
	logging := func(log string, command []string) []string { return append([]string{"--log", log}, command...) }
	f.expect(exact, logging("outer", f.with(f.denying("own")).under(exact, logging("inner", child("read")))), nil)
	for log, denied := range map[string]string{"outer": "not/file", "inner": "own/file"} {
		if text := string(must(os.ReadFile(f.path(log)))); strings.Count(text, "\n") != 1 || !strings.Contains(text, f.path(denied)) {
			t.Errorf("the %s log is\n%s", log, text)
		}
	}
}

func TestNestingLeavesAProcessWithTwoUsersWorking(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can have two users")
	}
	f := newFixture(t)
	check(os.Chmod(f.dir, 0o755))
	f.expect(exact, child("two-users", f.under(exact, child("read"))...), outcomes{"yes": "yes", "not": "EPERM"})
}

func TestANestedSandboxUnderSignals(t *testing.T) {
	f := newFixture(t)
	inner := f.with(f.profile+`(deny file-read-metadata (literal "/missing"))`).under(exact, hail())
	f.limitingWrites().expect(exact, inner, outcomes{"interrupted": "0", "wrong": "0"})
}

func shedTheInnerPolicy([]string) {
	say("limit", unix.Prlimit(0, calls.DomainLimit, &unix.Rlimit{}, nil))
	say("limit by pid", unix.Prlimit(os.Getpid(), calls.DomainLimit, &unix.Rlimit{}, nil))
	say("signal the reaper", unix.Kill(os.Getppid(), 0))
	say("read the reaper", second(os.Open("/proc/"+strconv.Itoa(os.Getppid())+"/mem")))
	say("nest another", unix.Prctl(calls.Control, calls.Nest, uintptr(os.Getppid()), 0, 0))
	readBoth(nil)
}

func TestANestedProgramCannotShedItsPolicy(t *testing.T) {
	f := newFixture(t)
	inner := f.with(f.denying("own") + "(deny signal)(allow signal (target same-sandbox))")
	for _, outer := range []fixture{f, f.limitingWrites()} {
		outer.expect(exact, inner.under(exact, child("shed")), outcomes{
			"limit": "EPERM", "limit by pid": "EPERM", "signal the reaper": "EPERM", "read the reaper": "EACCES", "nest another": "EPERM",
			"own": "EPERM", "yes": "yes",
		})
	}
}

// A debugger could let through the calls that the tracer has to carry.
func TestADebuggerInANestedSandbox(t *testing.T) {
	f := newFixture(t)
	inner := f.with(f.denying("own")).under(exact, child("debug"))
	f.expect(exact, inner, outcomes{"trace": "ok"})
	f.limitingWrites().expect(exact, inner, outcomes{"trace": "EPERM"})
}

func TestANestedSandboxKeepsAPathThatIsNotUTF8(t *testing.T) {
	f := newFixture(t)
	check(os.Rename(f.path("own"), f.path("own\xff")))
	check(os.Symlink("own\xff", f.path("own")))
	tool := filepath.Join(testenv.Bin(t), "sandwitness-exec")
	inner := []string{tool, "-D", "OWN=" + f.path("own\xff"), "-p", `(version 1)(allow default)(deny file-read* (subpath (param "OWN")))`}
	f.expect(exact, append(inner, child("read")...), outcomes{"yes": "yes", "own": "EPERM"})
}
