package plugins

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// x/sys wraps neither call, and reaching libSystem's would put a foreign function
// library in every runner.
//
//nolint:staticcheck // see above
const sysSigaction, sysSysctlByName = unix.SYS_SIGACTION, unix.SYS_SYSCTLBYNAME

// readSysctl makes the one call that C's sysctlbyname does. unix.SysctlRaw would
// first ask sysctl.name2oid, which a profile judges as a sysctl of its own.
func readSysctl(c *Call) error {
	name, err := unix.BytePtrFromString(c.Target)
	if err != nil {
		return err
	}
	var value [4096]byte
	size := uintptr(len(value))
	_, _, errno := syscall.Syscall6(sysSysctlByName, uintptr(unsafe.Pointer(name)), uintptr(len(c.Target)),
		uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&size)), 0, 0)
	// ENOMEM is for a value that may be read, and is longer.
	if errno != 0 && errno != unix.ENOMEM {
		return errno
	}
	return nil
}

// restoreDefaultAction takes a signal away from the Go runtime, which would turn it into a
// stack trace and exit status 2. What send-signal sends is an ordinary signal.
func restoreDefaultAction(signal syscall.Signal) error {
	var defaultAction [3]uint64 // struct __sigaction
	_, _, errno := syscall.RawSyscall(sysSigaction, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0)
	if errno != 0 {
		return errno
	}
	return nil
}
