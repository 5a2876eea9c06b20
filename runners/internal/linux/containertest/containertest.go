//go:build linux

// Package containertest runs tests under the limits of a container that has Docker's
// default settings, which is where most continuous integration runs.
package containertest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// refused are the calls that Docker's default profile refuses a container without extra
// capabilities, of those that a sandbox or its tests might make.
var refused = [...]uint32{
	unix.SYS_PIDFD_GETFD, unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_KCMP, unix.SYS_PROCESS_MADVISE,
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_OPEN_BY_HANDLE_AT,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_FANOTIFY_INIT,
}

// dropped are the capabilities, of those that the broker could use, that root lacks there.
var dropped = [...]uintptr{unix.CAP_SYS_PTRACE, unix.CAP_SYS_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_DAC_READ_SEARCH}

const enterFlag = "-enter-container"

func init() {
	if len(os.Args) > 3 && os.Args[1] == enterFlag {
		fmt.Fprintln(os.Stderr, "cannot act as a container:", enter(strings.Fields(os.Args[2]), os.Args[3:]))
		os.Exit(1)
	}
}

func enter(alsoRefused, command []string) error {
	runtime.LockOSThread()
	var filter seccomp.Filter
	for _, number := range refused {
		filter.Add(number, seccomp.Fail(unix.EPERM))
	}
	for _, text := range alsoRefused {
		number, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		filter.Add(uint32(number), seccomp.Fail(unix.EPERM))
	}
	filter.Add(unix.SYS_CLONE3, seccomp.Fail(unix.ENOSYS))
	filter.Add(unix.SYS_CLONE, seccomp.Fail(unix.EPERM), seccomp.AnyOf(0, unix.CLONE_NEWUSER|unix.CLONE_NEWNS|unix.CLONE_NEWPID|unix.CLONE_NEWNET))
	for _, capability := range dropped {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && os.Getuid() == 0 {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, err := filter.Assemble(calls.Newest).Install(false); err != nil {
		return err
	}
	if _, err := unix.PidfdGetfd(-1, 0, 0); !errors.Is(err, unix.EPERM) {
		return fmt.Errorf("pidfd_getfd was not refused: %w", err)
	}
	return unix.Exec(command[0], command, os.Environ())
}

// Prefix returns the start of a command line that runs the rest as in a container, or
// in one that refuses further calls.
func Prefix(t *testing.T, alsoRefused ...int) []string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return []string{self, enterFlag, strings.Trim(fmt.Sprint(alsoRefused), "[]")}
}

// Rerun runs some of this package's tests again, as in a container.
func Rerun(t *testing.T, tests ...string) {
	prefix := Prefix(t)
	cmd := exec.CommandContext(t.Context(), prefix[0], prefix[1], prefix[2], prefix[0],
		"-test.v", "-test.short="+strconv.FormatBool(testing.Short()), "-test.run=^("+strings.Join(tests, "|")+")$")
	cmd.Env = append(os.Environ(), "SANDWITNESS_TEST_BIN="+testenv.Bin(t))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, name := range tests {
		if !bytes.Contains(output, []byte("=== RUN   "+name+"\n")) {
			t.Errorf("there is no test %s", name)
		}
	}
}
