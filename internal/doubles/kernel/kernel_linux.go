package kernel

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What this process has asked of OpenBSD.
var (
	calls           string
	pledged, locked bool
	held            []string
)

// record keeps this process's calls in a file named by its pid, for tests to read.
func record(call string) error {
	calls += call + "\n"
	return os.WriteFile(fmt.Sprint("@DOUBLES@/calls/", os.Getpid()), []byte(calls), 0o600)
}

// Unveil refuses what unveil(2) would, and hides nothing.
func Unveil(path, letters string) error {
	switch {
	case locked || pledged && !slices.Contains(held, "unveil"):
		return unix.EPERM
	case strings.Trim(letters, "rwxc") != "":
		return unix.EINVAL
	}
	return record("unveil " + letters + " " + path)
}

// UnveilBlock refuses further calls of Unveil.
func UnveilBlock() error {
	locked = true
	return record("unveil locked")
}

// PledgePromises lets promises only narrow, as pledge(2) does.
func PledgePromises(promises string) error {
	wanted := strings.Fields(promises)
	if pledged && slices.ContainsFunc(wanted, func(p string) bool { return !slices.Contains(held, p) }) {
		if slices.Contains(held, "error") {
			return nil
		}
		return unix.EPERM
	}
	pledged, held = true, wanted
	return record("pledge " + promises)
}

// PledgeExecpromises only records.
func PledgeExecpromises(promises string) error { return record("execpromises " + promises) }

// SysctlRaw knows one name.
func SysctlRaw(name string, _ ...int) ([]byte, error) {
	if name != "kern.ostype" {
		return nil, unix.ENOENT
	}
	return []byte("double\x00"), nil
}

// KinfoProc is the part of macOS's structure that is used.
type KinfoProc struct {
	Proc struct{ P_flag int32 }
}

// SysctlKinfoProc describes a process that nothing traces.
func SysctlKinfoProc(string, ...int) (*KinfoProc, error) { return &KinfoProc{}, nil }

// MAP_JIT is a flag that Linux does not need.
const MAP_JIT = 0

// SYS_SIGACTION is a number that only RawSyscall knows.
const SYS_SIGACTION = 10046

// SYS_SYSCTLBYNAME is a number that only Syscall6 knows.
const SYS_SYSCTLBYNAME = 10274

// RawSyscall knows only how to give a signal its default action.
func RawSyscall(number, signal, _, _ uintptr) (r1, r2 uintptr, errno syscall.Errno) {
	if number != SYS_SIGACTION {
		return 0, 0, unix.ENOSYS
	}
	var defaultAction [4]uint64
	return syscall.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
}

// Syscall6 knows only sysctlbyname.
//
//go:uintptrescapes
func Syscall6(number, name, _, _, _, _, _ uintptr) (r1, r2 uintptr, errno syscall.Errno) {
	if number != SYS_SYSCTLBYNAME {
		return 0, 0, unix.ENOSYS
	}
	if _, err := SysctlRaw(unix.BytePtrToString(*(**byte)(unsafe.Pointer(&name)))); err != nil {
		return 0, 0, unix.ENOENT
	}
	return 0, 0, 0
}
