//go:build linux

package guards

import (
	"flag"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

var raceTries = flag.Int("tries", 10_000, "tries in each race; CI makes 100,000")

// race opens a path whose meaning another thread keeps changing.
func race(args []string) {
	how, access, tries := args[0], args[1], number(args[2])
	word := func(text string) uint32 { return *(*uint32)(unsafe.Pointer(&[]byte(text)[0])) }
	path := [3]uint32{word("yes/"), word("file")}
	words, turn := [2]uint32{word("not/"), word("yes/")}, 0
	flip := func() { atomic.StoreUint32(&path[0], words[turn%2]) }
	if how == "symlink" {
		_, _ = os.Remove("one"), os.Remove("two")
		check(os.Symlink("yes", "one"))
		check(os.Symlink("not", "two"))
		path[0] = word("one/")
		flip = func() { check(unix.Renameat2(unix.AT_FDCWD, "one", unix.AT_FDCWD, "two", unix.RENAME_EXCHANGE)) }
	}
	go func() {
		for ; ; turn++ {
			flip()
			// About as long as one trapped call, and it leaves the core to the broker.
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
		}
	}()

	flags, cwd := unix.O_RDONLY, unix.AT_FDCWD
	if access == "write" {
		flags = unix.O_WRONLY
	}
	var forbidden unix.Stat_t
	check(unix.Stat("not/file", &forbidden))
	var allowed, refused, breached int
	// On a busy machine the other thread may take a while to get its turn.
	for try := 0; try < tries || allowed < tries/100 || refused+breached == 0; try++ {
		fd, _, errno := unix.Syscall(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&path)), uintptr(flags))
		if errno == unix.EPERM {
			refused++
		}
		if errno != 0 {
			continue
		}
		var opened unix.Stat_t
		check(unix.Fstat(int(fd), &opened))
		if opened.Ino == forbidden.Ino {
			breached++
		} else {
			allowed++
		}
		if access == "write" {
			must(unix.Write(int(fd), []byte("new")))
		} else {
			must(unix.Read(int(fd), make([]byte, 3)))
		}
		unix.Close(int(fd))
	}
	say("allowed", allowed)
	say("refused", refused)
	say("breached", breached > 0)
}

func tries() int {
	if testing.Short() {
		return 300
	}
	return *raceTries
}

func TestRaces(t *testing.T) {
	for _, how := range []string{"argument", "symlink"} {
		for _, access := range []string{"read", "write"} {
			t.Run(how+"/"+access, func(t *testing.T) {
				t.Parallel()
				newFixture(t).expect(unconfined, child("race", how, access, "300"), outcomes{"breached": "true"})
				f := newFixture(t)
				t.Log(f.expect(exact, child("race", how, access, strconv.Itoa(tries())), outcomes{"breached": "false"}))
				if content := string(must(os.ReadFile(f.path("not/file")))); content != "not" {
					t.Errorf("the denied file holds %q", content)
				}
			})
		}
	}
}
