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

// A Loader installs a program without the runtime's help, as a forked child must.
type Loader struct {
	program unix.SockFprog
	flags   uintptr
	// pids are the constants that stand for the installing process.
	pids []*uint32
}

// Loader prepares to install the program. With listen, the calls that it traps
// arrive on a [Listener]. The socket is what [OwnSocket] stands for.
func (p Program) Loader(listen bool, socket int) (*Loader, error) {
	if len(p) == 0 || len(p)%instructionSize != 0 {
		return nil, errors.New("seccomp: the filter is empty or cut short")
	}
	instructions := make([]unix.SockFilter, 0, p.length())
	l := &Loader{program: unix.SockFprog{Len: uint16(p.length()), Filter: unsafe.SliceData(instructions)}}
	for one := range slices.Chunk(p, instructionSize) {
		next := unix.SockFilter{Code: binary.LittleEndian.Uint16(one), Jt: one[2], Jf: one[3], K: binary.LittleEndian.Uint32(one[4:])}
		if next.Code == jumpEqual && next.K == OwnSocket {
			next.K = uint32(socket)
		}
		if instructions = append(instructions, next); next.Code == jumpEqual && next.K == OwnPID {
			l.pids = append(l.pids, &instructions[len(instructions)-1].K)
		}
	}
	if listen {
		// Without WAIT_KILLABLE_RECV a signal restarts a call that the supervisor
		// has already performed.
		l.flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	return l, nil
}

// Load binds the calling thread, and all that it starts.
//
//go:nosplit
//go:norace
func (l *Loader) Load() (listener uintptr, errno unix.Errno) {
	pid, _, _ := unix.RawSyscall6(unix.SYS_GETPID, 0, 0, 0, 0, 0, 0)
	for _, constant := range l.pids {
		*constant = uint32(pid)
	}
	listener, _, errno = unix.RawSyscall6(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, l.flags, uintptr(unsafe.Pointer(&l.program)), 0, 0, 0)
	return listener, errno
}

// Explain says why Load failed, and what to do.
func (l *Loader) Explain(errno unix.Errno) error {
	switch {
	case errno == unix.EBUSY:
		return errors.New("seccomp: a supervisor is already in place (WSL2, a container runtime, or another Sandwitness around a runner), " +
			"and Linux allows only one; use --enforce kernel")
	case errno == unix.EINVAL && l.flags != 0:
		return errors.New("seccomp: exact mode needs Linux 5.19 or later; use --enforce kernel")
	default:
		return fmt.Errorf("seccomp: %w", errno)
	}
}

// Install loads the program on the calling thread. The listener is -1 without listen.
func (p Program) Install(listen bool) (listener int, err error) {
	l, err := p.Loader(listen, -1)
	if err != nil {
		return -1, err
	}
	fd, errno := l.Load()
	switch {
	case errno != 0:
		return -1, l.Explain(errno)
	case !listen:
		return -1, nil
	}
	return int(fd), nil
}
