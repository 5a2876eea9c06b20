//go:build linux

package guards

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func init() {
	children["ran"] = func([]string) { check(os.WriteFile(must(os.Executable())+".ran", nil, 0o600)) }
	children["make-and-run"] = makeAndRun
	children["swap-program"] = swapProgramWhileExecuting
}

func copyOfSelf(name string) {
	check(os.WriteFile(name, must(os.ReadFile(must(os.Executable()))), 0o755))
}

func runProgram(name string) error { return exec.Command(name, childFlag, "ran").Run() }

func makeAndRun([]string) {
	for _, dir := range []string{"later", "yes"} {
		check(os.RemoveAll(dir))
		check(os.MkdirAll(dir+"/deep", 0o755))
		for _, name := range []string{dir + "/deep/tool.ok", dir + "/deep/tool"} {
			copyOfSelf(name)
			say(name, runProgram(name))
		}
	}
	memory := must(unix.MemfdCreate("tool.ok", 0))
	must(unix.Write(memory, must(os.ReadFile(must(os.Executable())))))
	say("memory", runProgram("/proc/self/fd/"+strconv.Itoa(memory)))
}

// onlyRunning allows this test's own program, and those that the filter matches.
func (f fixture) onlyRunning(filter string) fixture {
	f.profile += fmt.Sprintf("(deny process-exec)(allow process-exec (literal %q) %s)", must(os.Executable()), filter)
	return f
}

func TestAProgramThatIsMadeLaterRuns(t *testing.T) {
	f := newFixture(t)
	f.onlyRunning(`(regex #"\.ok$")`).expect(exact, child("make-and-run"), outcomes{
		"later/deep/tool.ok": "ok", "yes/deep/tool.ok": "ok", "later/deep/tool": "EPERM", "yes/deep/tool": "EPERM", "memory": "EPERM",
	})
	f = newFixture(t)
	f.onlyRunning(fmt.Sprintf("(subpath %q) (literal %q)", f.path("later"), f.path("yes/deep/tool"))).expect(exact, child("make-and-run"), outcomes{
		"later/deep/tool.ok": "ok", "later/deep/tool": "ok", "yes/deep/tool": "ok", "yes/deep/tool.ok": "EPERM",
	})
}

// swapProgramWhileExecuting runs a link that another thread keeps pointing elsewhere.
// With "traced", it is its children's debugger, so that the broker cannot be.
func swapProgramWhileExecuting(args []string) {
	_, _ = os.Remove("one"), os.Remove("two")
	check(os.Symlink("tool.ok", "one"))
	check(os.Symlink("tool", "two"))
	go func() {
		for {
			check(unix.Renameat2(unix.AT_FDCWD, "one", unix.AT_FDCWD, "two", unix.RENAME_EXCHANGE))
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
		}
	}()
	killed := 0
	// A few tries may all meet the denied program, so it goes on until the allowed one has run too.
	wantsMore := func(try int) bool {
		return try < number(args[0]) || killed == 0 && try < 3*number(args[0]) || second(os.Stat("tool.ok.ran")) != nil && try < 1000
	}
	for try := 0; wantsMore(try); try++ {
		attributes := &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Ptrace: args[1] == "traced"}}
		pid, err := syscall.ForkExec("./one", []string{"one", childFlag, "ran"}, attributes)
		var status unix.WaitStatus
		for running := err == nil; running; running = status.Stopped() {
			must(unix.Wait4(pid, &status, 0, nil))
			_ = unix.PtraceCont(pid, 0)
		}
		if status.Signal() == unix.SIGKILL || second(os.Stat("tool.ran")) == nil {
			killed++
		}
	}
	say("raced", killed > 0)
}

func TestRaceOnTheProgramThatIsExecuted(t *testing.T) {
	for _, how := range []string{"alone", "traced"} {
		t.Run(how, func(t *testing.T) {
			f := newFixture(t).onlyRunning(`(regex #"\.ok$")`)
			copyOfSelf(f.path("tool.ok"))
			copyOfSelf(f.path("tool"))
			said := f.expect(exact, child("swap-program", strconv.Itoa(tries()/30), how), nil)
			t.Log("a swap fell between the judgement and the call:", said["raced"])
			if second(os.Stat(f.path("tool.ran"))) == nil {
				t.Error("the denied program ran")
			}
			if second(os.Stat(f.path("tool.ok.ran"))) != nil {
				t.Error("the allowed program never ran")
			}
			f.expect(unconfined, child("swap-program", "10", how), outcomes{"raced": "true"})
		})
	}
}
