//go:build !linux

package plugins

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func newSocket(domain, kind int) (int, error) {
	fd, err := unix.Socket(domain, kind, 0)
	if err != nil {
		return -1, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// fork goes through ForkExec, the only way to libc's fork. The child is asked
// for a descriptor that is not open, so it exits before it reaches execve.
func fork(*Call) error {
	_, err := syscall.ForkExec("/", nil, &syscall.ProcAttr{Files: []uintptr{math.MaxInt32 - 2}})
	if errors.Is(err, unix.EBADF) {
		return nil
	}
	return err
}

func signalChild(*Call) error {
	return fmt.Errorf("a child that waits can be forked only on Linux: %w", errors.ErrUnsupported)
}

// awaitProgram cannot tell here whether a child that the policy killed had got
// through its execve, and says that it had not.
func awaitProgram(pid int, denySignals []syscall.Signal) (status unix.WaitStatus, started bool, err error) {
	status, err = waitFor(pid)
	return status, !status.Signaled() || !slices.Contains(denySignals, status.Signal()), err
}

func pidNamespace() string { return "" }

func descriptorPath(int, int) string { return "" }
