//go:build linux

package guards

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

func init() {
	children["hail"] = callUnderHail
	children["restarting"] = blockWithRestartingHandler
	children["stop"] = stopWhileBlocked
	children["exec-at-once"] = executeOnEveryThread
	children["traced"] = sayWhetherTraced
}

// callUnderHail makes calls that never block on several threads, some older than the
// handler and some newer, while each is sent signals whose handler lacks SA_RESTART.
func callUnderHail(args []string) {
	const signal, threads = unix.SIGUSR1, 4
	var interrupted, wrong atomic.Int64
	master := must(unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY, 0))
	var workers sync.WaitGroup
	ids, begin := make(chan int, threads), make(chan struct{})
	work := func(name string) {
		runtime.LockOSThread()
		ids <- unix.Gettid()
		<-begin
		for range number(args[0]) {
			var stat unix.Stat_t
			fd, openErr := unix.Open("yes/file", unix.O_RDONLY, 0)
			_, ioctlErr := unix.IoctlGetUint32(master, unix.TIOCGPTN)
			_, againErr := unix.IoctlGetUint32(master, unix.TIOCGPTN)
			// The last two fail if either is made twice.
			for _, err := range []error{openErr, ioctlErr, againErr, unix.Stat("yes/file", &stat), unix.Chdir("."), unix.Mkdir(name, 0o700), unix.Rmdir(name)} {
				if errors.Is(err, unix.EINTR) {
					interrupted.Add(1)
				} else if err != nil {
					wrong.Add(1)
				}
			}
			unix.Close(fd)
		}
	}
	var targets []int
	for i := range threads {
		if i == threads/2 {
			check(sigaction.Interrupting(signal))
		}
		workers.Go(func() { work(string(rune('a' + i))) })
		targets = append(targets, <-ids)
	}
	go func() {
		for turn := 0; ; turn++ {
			_ = unix.Tgkill(os.Getpid(), targets[turn%threads], signal)
			_ = unix.Nanosleep(&unix.Timespec{Nsec: int64(number(args[1]))}, nil)
		}
	}()
	close(begin)
	workers.Wait()
	say("interrupted", interrupted.Load())
	say("wrong", wrong.Load())
}

// hail gives the rounds, and the nanoseconds between signals. An emulated machine could
// do little else than take them.
func hail() []string {
	if testing.Short() {
		return child("hail", "50", "5000000")
	}
	return child("hail", "500", "50000")
}

func TestASignalFailsNoCallThatNeverBlocks(t *testing.T) {
	f := newFixture(t, `(deny file-read-metadata file-ioctl (literal "/missing"))`)
	want := outcomes{"interrupted": "0", "wrong": "0"}
	f.expect(unconfined, hail(), want)
	f.expect(exact, hail(), want)
}

// blockWithRestartingHandler blocks on one thread of several, while the process is
// sent signals whose handler has SA_RESTART, as all of Go's do.
func blockWithRestartingHandler([]string) {
	check(unix.Mkfifo("restarted", 0o600))
	defer os.Remove("restarted")
	go func() {
		for range 20 {
			time.Sleep(10 * time.Millisecond)
			check(unix.Kill(os.Getpid(), unix.SIGWINCH))
		}
		for second(unix.Open("restarted", unix.O_WRONLY, 0)) != nil {
			runtime.Gosched()
		}
	}()
	say("open", second(unix.Open("restarted", unix.O_RDONLY, 0)))
}

func TestABlockedCallRestartsIfItsHandlerAsks(t *testing.T) {
	newFixture(t).alike(child("restarting"))
}

func sayWhetherTraced([]string) {
	traced := func() bool { return must(procfs.ReadStatus(os.Getpid())).Number("TracerPid", 10) != 0 }
	say("at first", traced())
	check(sigaction.Interrupting(unix.SIGUSR1))
	say("with a handler", traced())
	check(unix.Kill(os.Getpid(), unix.SIGURG))
	for deadline := time.Now().Add(time.Minute); traced() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	say("after SIGURG", traced())
}

func TestOnlyWhatNeedsItIsTraced(t *testing.T) {
	newFixture(t).expect(exact, child("traced"), outcomes{"at first": "false", "with a handler": "true", "after SIGURG": "false"})
}

// stopWhileBlocked has a traced child stop while one of its threads is blocked in the broker.
func stopWhileBlocked(args []string) {
	if len(args) > 0 {
		check(sigaction.Interrupting(unix.SIGUSR1))
		go func() { _, _ = unix.Open("stopped", unix.O_RDONLY, 0) }()
		time.Sleep(100 * time.Millisecond)
		check(unix.Kill(os.Getpid(), unix.SIGSTOP))
		time.Sleep(time.Minute)
	}
	check(unix.Mkfifo("stopped", 0o600))
	defer os.Remove("stopped")
	cmd := exec.Command(must(os.Executable()), childFlag, "stop", "child")
	check(cmd.Start())
	var status unix.WaitStatus
	must(unix.Wait4(cmd.Process.Pid, &status, unix.WUNTRACED, nil))
	say("stopped", status.Stopped())
	check(cmd.Process.Kill())
}

func TestAProcessStopsThoughAThreadIsBlocked(t *testing.T) { newFixture(t).alike(child("stop")) }

// executeOnEveryThread has the broker attach to one thread while another is in execve.
func executeOnEveryThread(args []string) {
	left := number(args[0])
	if left == 0 {
		say("done", nil)
		return
	}
	command := child("exec-at-once", strconv.Itoa(left-1))
	path, argv := must(unix.BytePtrFromString(command[0])), must(syscall.SlicePtrFromStrings(command))
	for range 8 {
		go func() {
			_, _, _ = unix.Syscall(unix.SYS_EXECVE, uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(&argv[0])), 0)
		}()
	}
	time.Sleep(time.Minute)
}

func TestThreadsThatExecuteAtOnce(t *testing.T) {
	newFixture(t).onlyRunning("").alike(child("exec-at-once", strconv.Itoa(tries()/50)))
}
