package plugins

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/probe"
)

func newSocket(domain, kind int) (int, error) {
	return unix.Socket(domain, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
}

func readSysctl(c *Call) error {
	fd, err := unix.Open(probe.SysctlPath(c.Target), unix.O_RDONLY|openFlags, 0)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// rawFork makes a child that exits at once, or if waitFD is not negative, after reading a
// byte from it. The child has one thread, so it must stay out of the Go runtime.
//
//go:nosplit
//go:norace
//go:nocheckptr
func rawFork(waitFD int) (int, syscall.Errno) {
	var b byte
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return int(pid), errno
	}
	if waitFD >= 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_READ, uintptr(waitFD), uintptr(unsafe.Pointer(&b)), 1, 0, 0, 0)
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}

func fork(*Call) error {
	pid, errno := rawFork(-1)
	if errno != 0 {
		return errno
	}
	_, err := waitFor(pid)
	return err
}

// signalChild tells its child to exit through a pipe, as the policy may forbid killing it.
func signalChild(c *Call) error {
	pid, errno := rawFork(c.worker.childPipe[0])
	if errno != 0 {
		c.Result.Outcome = "fork_failed"
		return fmt.Errorf("fork: %w", errno)
	}
	refusal := unix.Kill(pid, 0)
	if _, err := unix.Write(c.worker.childPipe[1], []byte{0}); err != nil {
		return err
	}
	if _, err := waitFor(pid); err != nil {
		return err
	}
	return refusal
}

// awaitProgram also reports whether the child got through its execve, which ForkExec
// cannot tell. setpgid(2) shows that: it fails on a child that has done an execve, and
// can be tried on a dead one until it is reaped.
func awaitProgram(pid int, _ []syscall.Signal) (status unix.WaitStatus, started bool, err error) {
	const exited = 1 // CLD_EXITED
	var info unix.Siginfo
	err = unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil)
	killed := err == nil && info.Code != exited
	started = !killed || unix.Setpgid(pid, 0) != nil
	status, err = waitFor(pid)
	return status, started, err
}

// restoreDefaultAction takes a signal away from the Go runtime, which would turn it into a
// stack trace and exit status 2.
func restoreDefaultAction(signal syscall.Signal) error {
	var defaultAction [4]uint64
	const maskBytes = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, maskBytes, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// pidNamespace is empty when it cannot be told.
func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}

// descriptorPath is empty when it cannot be told.
func descriptorPath(pid, fd int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
	return path
}
