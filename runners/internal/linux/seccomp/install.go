//go:build linux

package seccomp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Install binds the calling thread, and all that it starts, to the program.
// With listen it returns the descriptor on which trapped calls arrive.
func (p Program) Install(listen bool) (listener int, err error) {
	if len(p) == 0 || len(p)%instructionSize != 0 {
		return -1, errors.New("seccomp: the filter is empty or cut short")
	}
	p = p.forProcess(unix.Getpid())
	var flags uintptr
	if listen {
		// Without WAIT_KILLABLE_RECV a signal restarts a call that the supervisor
		// has already performed.
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	program := unix.SockFprog{Len: uint16(p.length()), Filter: (*unix.SockFilter)(unsafe.Pointer(&p[0]))}
	fd, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	switch {
	case errno == unix.EBUSY:
		return -1, errors.New("seccomp: a supervisor is already in place (another Sandwitness, WSL2 or a container runtime), " +
			"and Linux allows only one; use --enforce kernel")
	case errno == unix.EINVAL && listen:
		return -1, errors.New("seccomp: exact mode needs Linux 5.19 or later; use --enforce kernel")
	case errno != 0:
		return -1, fmt.Errorf("seccomp: %w", errno)
	case !listen:
		return -1, nil
	}
	return int(fd), nil
}

// forProcess returns a copy of the program with pid in place of OwnPID.
func (p Program) forProcess(pid int) Program {
	p = slices.Clone(p)
	for one := range slices.Chunk(p, instructionSize) {
		if binary.LittleEndian.Uint16(one) == jumpEqual && binary.LittleEndian.Uint32(one[4:]) == OwnPID {
			binary.LittleEndian.PutUint32(one[4:], uint32(pid))
		}
	}
	return p
}
