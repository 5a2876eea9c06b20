//go:build linux

package guards

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	children["ignored"] = transferUnderIgnoredSignals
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

// transferUnderIgnoredSignals makes long calls while it is traced and is sent a signal that it ignores.
func transferUnderIgnoredSignals([]string) {
	check(sigaction.Interrupting(unix.SIGUSR1))
	if errno := sigaction.Ignore.Set(unix.SIGWINCH); errno != 0 {
		panic(errno)
	}
	thread, data := unix.Gettid(), make([]byte, 1<<20)
	must(unix.Getrandom(data, 0))
	go func() {
		for {
			_ = unix.Tgkill(os.Getpid(), thread, unix.SIGWINCH)
			time.Sleep(3 * time.Millisecond)
		}
	}()
	halves := [][]byte{data[:len(data)/2], nil, data[len(data)/2:]}
	for name, send := range map[string]func(fd int) (int, error){
		"write":   func(fd int) (int, error) { return unix.Write(fd, data) },
		"writev":  func(fd int) (int, error) { return unix.Writev(fd, halves) },
		"sendmsg": func(fd int) (int, error) { return unix.SendmsgBuffers(fd, halves, nil, nil, 0) },
	} {
		pair, received := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)), make(chan []byte)
		go func() {
			time.Sleep(50 * time.Millisecond)
			received <- must(io.ReadAll(os.NewFile(uintptr(pair[1]), "far")))
		}()
		sent, _ := send(pair[0])
		unix.Close(pair[0])
		say(name, fmt.Sprint(sent, bytes.Equal(<-received, data)))
	}

	pair, poller := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)), must(unix.EpollCreate1(0))
	check(unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, pair[0], &unix.EpollEvent{Events: unix.EPOLLIN}))
	go func() {
		for range 3 {
			time.Sleep(30 * time.Millisecond)
			must(unix.Write(pair[1], []byte("x")))
		}
	}()
	say("epoll", second(unix.EpollWait(poller, make([]unix.EpollEvent, 1), -1)))
	whole, _, _ := unix.Recvfrom(pair[0], make([]byte, 3), unix.MSG_WAITALL)
	say("wait for all", whole)
	say("zeros", must(unix.Read(must(unix.Open("/dev/zero", unix.O_RDONLY, 0)), make([]byte, 32<<20))))
	say("random", must(unix.Getrandom(make([]byte, 4<<20), 0)))
}

func TestAnIgnoredSignalCutsNoCallShort(t *testing.T) {
	t.Setenv("GODEBUG", "asyncpreemptoff=1") // Go's own signal would
	want := newFixture(t).expect(unconfined, child("ignored"), outcomes{"write": "1048576 true"})
	if runtime.GOARCH == "arm64" { // where the tracer can know the arguments of no other call
		want = outcomes{"write": want["write"], "writev": want["writev"]}
	}
	newFixture(t).expect(exact, child("ignored"), want)
	newFixture(t, "(deny network-outbound)").expect(exact, child("ignored"), want)
}
