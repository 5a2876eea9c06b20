package confine

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// The front keeps stderr to print the summary of denials. But whoever reads a pipe
// or a socket must see its end when the program closes it, and nothing tells us of a
// close. So the front looks from time to time.
const (
	lookInterval = 100 * time.Millisecond
	// Many programs close stderr just before they exit, and still deserve a summary.
	// So a program must be seen without it several times in a row, and more often if
	// it may only be waiting for a processor or a disk.
	looksIfAsleep = 2
	looksIfBusy   = 20
)

// closeStderrAfter replaces our stderr with /dev/null once the program has closed its own.
func closeStderrAfter(pid int) {
	file, err := os.Readlink("/proc/self/fd/2")
	if err != nil || !isPipeOrSocket(unix.Stderr) {
		return
	}
	for looks := 0; ; {
		time.Sleep(lookInterval)
		if mayHold(pid, file) {
			looks = 0
			continue
		}
		looks++
		program, err := procfs.ReadStat(pid)
		if err != nil || program.State == 'Z' {
			return
		}
		if looks >= looksIfBusy || looks >= looksIfAsleep && program.State == 'S' {
			break
		}
	}
	if null, err := unix.Open(os.DevNull, unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Dup3(null, unix.Stderr, 0) // fails only if the two are the same
		unix.Close(null)
	}
}

func isPipeOrSocket(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && (stat.Mode&unix.S_IFMT == unix.S_IFIFO || stat.Mode&unix.S_IFMT == unix.S_IFSOCK)
}

// mayHold reports whether a process has the file under any number, as a shell moves
// stderr aside during a redirection. A non-dumpable process, which we cannot see, may.
func mayHold(pid int, file string) bool {
	dir := procfs.Dir(pid) + "/fd"
	mayBe := func(fd int) bool {
		name, err := os.Readlink(dir + "/" + strconv.Itoa(fd))
		return name == file || err != nil && !errors.Is(err, fs.ErrNotExist)
	}
	if mayBe(unix.Stderr) {
		return true
	}
	all, err := procfs.Numbered(dir)
	return err != nil || slices.ContainsFunc(all, mayBe)
}
