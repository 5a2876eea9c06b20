//go:build linux

package guards

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

func init() {
	children["hail"] = callUnderHail
	children["restarting"] = blockWithRestartingHandler
	children["traced"] = sayWhetherTraced
}

// callUnderHail makes calls that never block on several threads, some older than the
// handler and some newer, while each is sent signals whose handler lacks SA_RESTART.
func callUnderHail(args []string) {
	const signal, threads = unix.SIGUSR1, 4
	var interrupted, wrong atomic.Int64
	var workers sync.WaitGroup
	ids, begin := make(chan int, threads), make(chan struct{})
	work := func(name string) {
		runtime.LockOSThread()
		ids <- unix.Gettid()
		<-begin
		for range number(args[0]) {
			var stat unix.Stat_t
			fd, openErr := unix.Open("yes/file", unix.O_RDONLY, 0)
			// The last two fail if either is made twice.
			for _, err := range []error{openErr, unix.Stat("yes/file", &stat), unix.Chdir("."), unix.Mkdir(name, 0o700), unix.Rmdir(name)} {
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
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
		}
	}()
	close(begin)
	workers.Wait()
	say("interrupted", interrupted.Load())
	say("wrong", wrong.Load())
}

func hailRounds() string {
	if testing.Short() {
		return "50"
	}
	return "500"
}

func TestASignalFailsNoCallThatNeverBlocks(t *testing.T) {
	f := newFixture(t, `(deny file-read-metadata (literal "/missing"))`)
	want := outcomes{"interrupted": "0", "wrong": "0"}
	f.expect(unconfined, child("hail", "10"), want)
	f.expect(exact, child("hail", hailRounds()), want)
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
