//go:build linux

package guards

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// These tests race the broker's short cuts: the handles that it keeps between calls, the
// directories that it resolves in one step, and the stat that it answers from a pin.

func init() {
	children["race-shortcut"], children["many-callers"] = raceShortcut, callFromManyThreads
	children["after-burst"] = callAfterBurst
}

// raceShortcut makes a call on a file in a directory that another thread keeps changing
// between an allowed one and not/.
func raceShortcut(args []string) {
	how, call, tries := args[0], args[1], number(args[2])
	allowedDir, deniedDir := must(unix.Open("yes", unix.O_PATH, 0)), must(unix.Open("not", unix.O_PATH, 0))
	forbidden := uint64(number(args[3]))
	dir, prefix, dirs := unix.AT_FDCWD, "", [2]int{deniedDir, allowedDir}
	var flip func(turn int)
	switch how {
	case "link":
		check(os.Symlink("not", "link"))
		prefix = "yes/"
		flip = func(int) { check(unix.Renameat2(unix.AT_FDCWD, "yes", unix.AT_FDCWD, "link", unix.RENAME_EXCHANGE)) }
	case "cwd":
		check(unix.Fchdir(allowedDir))
		flip = func(turn int) { check(unix.Fchdir(dirs[turn%2])) }
	case "descriptor":
		dir = must(unix.Dup(allowedDir))
		flip = func(turn int) { check(unix.Dup3(dirs[turn%2], dir, 0)) }
	}
	go func() {
		for turn := 0; ; turn++ {
			flip(turn)
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
		}
	}()

	var allowed, refused int
	breached := false
	for try := 0; try < tries || allowed == 0 || refused == 0 && !breached; try++ {
		var found unix.Stat_t
		var err error
		if call == "stat" {
			err = unix.Fstatat(dir, prefix+"file", &found, 0)
			breached = breached || err == nil && found.Ino == forbidden
		} else {
			name := "new" + strconv.Itoa(try)
			var fd int
			if fd, err = unix.Openat(dir, prefix+name, unix.O_CREAT|unix.O_WRONLY, 0o600); err == nil {
				unix.Close(fd)
				breached = breached || unix.Unlinkat(allowedDir, name, 0) != nil
			}
		}
		if err == nil {
			allowed++
		} else if errors.Is(err, unix.EPERM) {
			refused++
		}
	}
	say("breached", breached)
}

func TestRacesOnShortcuts(t *testing.T) {
	for _, how := range []string{"link", "cwd", "descriptor"} {
		for _, call := range []string{"stat", "create"} {
			t.Run(how+"/"+call, func(t *testing.T) {
				t.Parallel()
				for mode, breached := range map[string]string{unconfined: "true", exact: "false"} {
					f := newFixture(t)
					f.profile += fmt.Sprintf("(deny file-read-metadata (literal %q))", f.path("not/file"))
					var forbidden unix.Stat_t
					check(unix.Stat(f.path("not/file"), &forbidden))
					f.expect(mode, child("race-shortcut", how, call, strconv.Itoa(tries()/10), strconv.FormatUint(forbidden.Ino, 10)),
						outcomes{"breached": breached})
				}
			})
		}
	}
}

// callFromManyThreads has more threads than the broker keeps handles for. Each has a working
// directory of its own, so the same name means another file.
func callFromManyThreads([]string) {
	const threads, rounds = 40, 10
	var wrong atomic.Int32
	var all sync.WaitGroup
	for i := range threads {
		all.Go(func() {
			runtime.LockOSThread()
			check(unix.Unshare(unix.CLONE_FS))
			name, want := "yes", error(nil)
			if i%3 == 0 {
				name, want = "not", unix.EPERM
			}
			check(unix.Chdir(name))
			dir := must(unix.Open(".", unix.O_PATH, 0))
			for range rounds {
				for _, start := range [...]int{unix.AT_FDCWD, dir} {
					fd, err := unix.Openat(start, "file", unix.O_RDONLY, 0)
					if !errors.Is(err, want) {
						wrong.Add(1)
					}
					unix.Close(fd)
				}
			}
		})
	}
	all.Wait()
	say("wrong", wrong.Load())
}

func TestEachThreadIsJudgedInItsOwnDirectory(t *testing.T) {
	newFixture(t).expect(exact, child("many-callers"), outcomes{"wrong": "0"})
}

// callAfterBurst blocks some calls at once, which leaves the broker with a thread for each.
func callAfterBurst(args []string) {
	check(unix.Mkfifo("fifo", 0o600))
	var blocked sync.WaitGroup
	for range number(args[0]) {
		blocked.Go(func() { unix.Close(must(unix.Open("fifo", unix.O_RDONLY, 0))) })
		time.Sleep(5 * time.Millisecond)
	}
	must(unix.Open("fifo", unix.O_RDWR, 0))
	blocked.Wait()

	// The callers take turns, so that the calls themselves need few descriptors. They do need
	// some to spare, as on a busy machine a thread can still hold those of a call that it has answered.
	const callers, rounds = 32, 50
	dir := must(unix.Open(".", unix.O_PATH, 0))
	var turn sync.Mutex
	var failure error
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			runtime.LockOSThread()
			for round := range rounds {
				turn.Lock()
				if fd, err := unix.Openat([...]int{unix.AT_FDCWD, dir}[round%2], "yes/file", unix.O_RDONLY, 0); err != nil {
					failure = err
				} else {
					unix.Close(fd)
				}
				turn.Unlock()
			}
		})
	}
	all.Wait()
	say("open", failure)
}

func withFileLimit(limit string, command []string) []string {
	return append([]string{"sh", "-c", `ulimit -n "$0" && exec "$@"`, limit}, command...)
}

func TestHandlesLeaveDescriptorsForCalls(t *testing.T) {
	for limit, blocked := range map[string]string{"1024": "200", "64": "0"} {
		f := newFixture(t)
		f.expect(unconfined, withFileLimit(limit, f.under(exact, child("after-burst", blocked))), outcomes{"open": "ok"})
	}
}
