//go:build linux

// Package landlock makes the three Landlock system calls. A ruleset is built in
// one process and enforced in another, on one thread, which go-landlock cannot do.
package landlock

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

// Version returns the running kernel's version, or says why there is none.
func Version() (ABI, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch errno {
	case 0:
		return ABI(version), nil
	case unix.EOPNOTSUPP:
		return 0, errors.New("this kernel has Landlock but it is turned off; add landlock to the lsm= boot parameter")
	default:
		return 0, fmt.Errorf("this kernel has no Landlock (%w); use Linux 5.13 or later with CONFIG_SECURITY_LANDLOCK, "+
			"and in a container allow the landlock_* system calls", errno)
	}
}

// A Ruleset refuses the rights that it handles, except where they are granted.
type Ruleset struct{ File *os.File }

// New makes a ruleset.
func New(files Access, ports NetAccess, scopes Scope) (Ruleset, error) {
	attr := struct{ files, ports, scopes uint64 }{uint64(files), uint64(ports), uint64(scopes)}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return Ruleset{}, fmt.Errorf("landlock_create_ruleset: %w", errno)
	}
	return Ruleset{os.NewFile(fd, "landlock")}, nil
}

// GrantPath grants access on the object at a physical path, and below it.
func (r Ruleset) GrantPath(path string, access Access) error {
	fd, err := pin(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return r.GrantPinned(fd, access)
}

// GrantPinned is GrantPath for a file that is open.
func (r Ruleset) GrantPinned(fd int, access Access) error {
	attr := unix.LandlockPathBeneathAttr{Allowed_access: uint64(access), Parent_fd: int32(fd)}
	return r.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&attr))
}

var insideExactMode = sync.OnceValue(func() bool { return unix.Prctl(calls.Control, calls.AskVersion, 0, 0, 0) == nil })

// pin opens a path that must have no links in it.
func pin(path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	// Inside kernel mode there is no openat2, and inside exact mode this use of it is slow.
	if !insideExactMode() {
		if fd, err := unix.Openat2(unix.AT_FDCWD, path, &how); !errors.Is(err, unix.ENOSYS) {
			return fd, err
		}
	}
	fd, err := unix.Open(path, int(how.Flags)|unix.O_NOFOLLOW, 0)
	if err != nil {
		return -1, err
	}
	if physical, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)); err != nil || physical != path {
		unix.Close(fd)
		return -1, cmp.Or(err, error(unix.ELOOP))
	}
	return fd, nil
}

// GrantPort grants access to a port on every host.
func (r Ruleset) GrantPort(port uint16, access NetAccess) error {
	const ruleNetPort = 2
	attr := struct{ access, port uint64 }{uint64(access), uint64(port)}
	return r.add(ruleNetPort, unsafe.Pointer(&attr))
}

func (r Ruleset) add(kind uintptr, attr unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.File.Fd(), kind, uintptr(attr), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// RestrictThread binds the calling thread, and all that it starts, for good.
func RestrictThread(ruleset int) error {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return fmt.Errorf("landlock_restrict_self: %w", errno)
	}
	return nil
}
