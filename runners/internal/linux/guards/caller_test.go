//go:build linux

package guards

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

func useContext([]string) {
	unix.Umask(0o027)
	check(os.WriteFile("made", nil, 0o666))
	check(os.Mkdir("made.d", 0o777))
	say("modes", fmt.Sprintf("%o %o", must(os.Stat("made")).Mode().Perm(), must(os.Stat("made.d")).Mode().Perm()))

	top := must(unix.Open(".", unix.O_PATH, 0))
	pin := must(unix.Open("not/file", unix.O_PATH, 0))
	check(os.Chdir("yes"))
	sayContent("cwd", "file")
	sayContent("cwd denied", "../not/file")
	sayContent("proc cwd", "/proc/self/cwd/file")
	sayContent("proc root denied", "/proc/self/root"+must(os.Getwd())+"/../not/file")
	sayContent("dirfd", "/proc/self/fd/"+strconv.Itoa(must(unix.Openat(top, "own/file", unix.O_RDONLY, 0))))
	say("dirfd denied", second(unix.Openat(top, "not/file", unix.O_RDONLY, 0)))
	sayContent("pin denied", "/proc/self/fd/"+strconv.Itoa(pin))
	// The same link as /dev/fd, which a small /dev lacks.
	check(os.Symlink("/proc/self/fd", "fd"))
	sayContent("dev fd", "fd/"+strconv.Itoa(must(unix.Open("file", unix.O_RDONLY, 0))))
	say("self", strings.HasPrefix(string(must(os.ReadFile("/proc/self/stat"))), fmt.Sprint(os.Getpid(), " ")))
	say("thread", strings.HasPrefix(string(must(os.ReadFile("/proc/thread-self/stat"))), fmt.Sprint(unix.Gettid(), " ")))
}

func TestTheBrokerActsAsTheCaller(t *testing.T) {
	newFixture(t).expect(exact, child("context"), outcomes{
		"modes": "640 750", "cwd": "yes", "proc cwd": "yes", "dirfd": "own", "dev fd": "yes", "self": "true", "thread": "true",
		"cwd denied": "EPERM", "proc root denied": "EPERM", "dirfd denied": "EPERM", "pin denied": "EPERM",
	})
}

func dropCredentials(args []string) {
	const stranger = 54321
	check(os.Chmod(".", 0o777))
	check(os.Chmod("own/file", 0))
	sayContent("before", "own/file")
	if args[0] == "user" {
		check(syscall.Setgroups(nil))
		check(syscall.Setgid(stranger))
		check(syscall.Setuid(stranger))
	} else {
		check(unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]))
	}
	readBoth(nil)
	var made unix.Stat_t
	check(unix.Fstat(must(unix.Open("made", unix.O_CREAT|unix.O_WRONLY, 0o600)), &made))
	say("owner", int(made.Uid) == os.Getuid() && int(made.Gid) == os.Getgid())
}

func TestRootLendsNothing(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root has credentials to drop")
	}
	for _, what := range []string{"user", "capabilities"} {
		newFixture(t).expect(exact, child("drop", what), outcomes{"before": "own", "own": "EACCES", "yes": "yes", "not": "EPERM", "owner": "true"})
	}
}

var private = []string{"mem", "environ", "maps", "auxv", "fd/0", "fdinfo/0", "exe", "cwd/.", "root/."}

// pry opens, and does not read, what is private to a process: by default the broker.
func pry(args []string) {
	pid := append(args, strconv.Itoa(os.Getppid()))[0]
	for _, name := range append(private, "status") {
		say(name, second(unix.Open("/proc/"+pid+"/"+name, unix.O_RDONLY|unix.O_NONBLOCK, 0)))
		say("task "+name, second(unix.Open("/proc/"+pid+"/task/"+pid+"/"+name, unix.O_RDONLY|unix.O_NONBLOCK, 0)))
	}
}

func TestOtherProcessesStayPrivate(t *testing.T) {
	all := func(outcome string) outcomes {
		want := outcomes{"status": "ok"}
		for _, name := range private {
			want[name], want["task "+name] = outcome, outcome
		}
		return want
	}
	f := newFixture(t)
	outsider := f.outsider()
	f.expect(unconfined, child("pry", outsider), all("ok"))
	f.expect(exact, child("pry", outsider), all("EACCES"))
	f.expect(exact, child("pry"), all("EACCES"))
	f.expect(kernel, child("pry", outsider), outcomes{"mem": "EACCES", "fd/0": "EACCES", "root/.": "EACCES", "status": "ok"})
}

func blockOnFIFO([]string) {
	const signal = unix.SIGUSR1
	check(sigaction.Interrupting(signal))
	check(unix.Mkfifo("fifo", 0o600))
	threads, ended := make(chan int), make(chan error)
	block := func() int {
		go func() {
			runtime.LockOSThread()
			threads <- unix.Gettid()
			ended <- second(unix.Open("fifo", unix.O_RDONLY, 0))
		}()
		thread := <-threads
		time.Sleep(50 * time.Millisecond)
		return thread
	}

	thread := block()
	sayContent("meanwhile", "yes/file")
	for waiting := true; waiting; {
		_ = unix.Tgkill(os.Getpid(), thread, signal)
		select {
		case err := <-ended:
			say("signalled", err)
			waiting = false
		case <-time.After(100 * time.Millisecond):
		}
	}
	block()
	say("writer", second(unix.Open("fifo", unix.O_WRONLY, 0)))
	say("reader", <-ended)
}

func TestABlockedCallStallsNothing(t *testing.T) {
	newFixture(t).expect(exact, child("fifo"), outcomes{"meanwhile": "yes", "signalled": "EINTR", "writer": "ok", "reader": "ok"})
}

func useTerminal([]string) {
	master, _, err := ownTerminal()
	if say("pty", err); err == nil {
		must(unix.Write(must(unix.Open("/dev/tty", unix.O_WRONLY, 0)), []byte("x")))
		shown := make([]byte, 1)
		must(unix.Read(master, shown))
		say("shown", string(shown))
	}
}

func TestDevTTYIsTheCallers(t *testing.T) {
	f := newFixture(t)
	if f.expect(unconfined, child("tty"), nil)["pty"] == errUnavailable.Error() {
		t.Skip("this machine has no ptys")
	}
	f.expect(exact, child("tty"), outcomes{"shown": "x"})
}

// churn makes calls that succeed and fail, names the broker, and waits.
func churn([]string) {
	check(os.Symlink("yes/../not", "link"))
	for range 200 {
		for _, dir := range []string{"yes", "not", "link", "missing", "/proc/self/cwd/yes"} {
			_, _ = os.ReadFile(dir + "/file")
			_ = os.WriteFile(dir+"/new", nil, 0o600)
			_ = os.Rename(dir+"/new", dir+"/newer")
			_ = os.Remove(dir + "/newer")
		}
	}
	fmt.Println(os.Getppid())
	_, _ = os.Stdin.Read(make([]byte, 1))
}

// handleTarget matches the descriptors that each of the broker's threads keeps on purpose.
// Their number cannot be foretold, as the broker starts more threads on a busy machine.
var handleTarget = regexp.MustCompile(`^/proc/\d+(/fd/\d+)?$|pidfd`)

func TestTheBrokerKeepsNoDescriptors(t *testing.T) {
	// Under the lower limit the broker can afford no handles, so a leak of that kind shows too.
	for limit, keepsHandles := range map[string]bool{"256": false, "1024": true} {
		f := newFixture(t)
		cmd := f.command(withFileLimit(limit, f.under(exact, child("churn"))))
		stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
		check(cmd.Start())
		broker := number(strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))))
		var held []string
		for _, fd := range must(procfs.Numbered(procfs.Dir(broker) + "/fd")) {
			target, err := os.Readlink(fmt.Sprint(procfs.Dir(broker), "/fd/", fd))
			if errors.Is(err, fs.ErrNotExist) { // the last call has only just let go of it
				continue
			}
			if check(err); !keepsHandles || !handleTarget.MatchString(target) {
				held = append(held, target)
			}
		}
		// One leak in each of churn's rounds would make 200.
		if len(held) > 50 {
			t.Errorf("with a limit of %s, the broker holds %d descriptors: %q", limit, len(held), held)
		}
		stdin.Close()
		check(cmd.Wait())
	}
}
