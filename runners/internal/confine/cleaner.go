package confine

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/tempdir"
)

// The broker removes a run's temporary folder. Where there is no broker this process becomes the
// program, so a cleaner waits for its end. A starter stands between the two and exits at once,
// or the program would have a child that it did not make. These are their argv[0].
const (
	starterName = "sandwitness-cleaner-starter"
	cleanerName = "sandwitness-cleaner"
)

// startCleaner does not fail a run, as a later one removes the folder if nothing else does.
func (r *request) startCleaner() {
	if hasBroker := runtime.GOOS == "linux" && r.enforce != "kernel"; r.tempDir == "" || hasBroker {
		return
	}
	if self, err := os.Executable(); err == nil {
		_ = detached(starterName, []string{self, strconv.Itoa(os.Getpid()), r.tempDir}).Run()
	}
}

// detached returns a command with no environment, stream or terminal. args start with its path.
func detached(name string, args []string) *exec.Cmd {
	return &exec.Cmd{Path: args[0], Args: append([]string{name}, args...), Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
}

// asCleaner takes the part of the starter or the cleaner, and reports whether args ask for that.
func asCleaner(args []string) bool {
	switch {
	case len(args) == 4 && args[0] == starterName:
		closeInherited()
		_ = detached(cleanerName, args[1:]).Start()
	case len(args) == 4 && args[0] == cleanerName:
		if pid, err := strconv.Atoi(args[2]); err == nil {
			cleanAfter(pid, args[3])
		}
	default:
		return false
	}
	return true
}

// closeInherited keeps the cleaner from holding the program's pipes open.
func closeInherited() {
	const usualLimit = 1024
	for fd := unix.Stderr + 1; fd < usualLimit; fd++ {
		unix.CloseOnExec(fd)
	}
}

func cleanAfter(pid int, dir string) {
	release, err := tempdir.Hold(dir)
	if err != nil {
		return
	}
	const interval = 200 * time.Millisecond
	for err = unix.Kill(pid, 0); err == nil; err = unix.Kill(pid, 0) {
		time.Sleep(interval)
	}
	if errors.Is(err, unix.ESRCH) {
		release()
	}
}
