//go:build linux

package seccomp

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Listener is the descriptor on which a filter's trapped calls arrive.
type Listener int

// A Notice is struct seccomp_notif: one trapped call, whose thread is waiting.
type Notice struct {
	ID     uint64
	Thread uint32
	_      uint32
	Number uint32
	Arch   uint32
	// Instruction is the address that the call was made from.
	Instruction uint64
	Args        [6]uint64
}

func (l Listener) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(arg))
	if errno != 0 {
		return -1, errno
	}
	return int(result), nil
}

// insist repeats a request that a signal kept from the listener's lock. Given up,
// it would leave the caller waiting for ever.
func (l Listener) insist(request uintptr, arg unsafe.Pointer) error {
	for {
		if _, err := l.ioctl(request, arg); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// KeepOnOneCore asks the kernel to hand the core straight from caller to
// supervisor and back. It is only a matter of speed, and came with Linux 6.6.
func (l Listener) KeepOnOneCore() {
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

// Receive waits for a call. ENOENT means that its thread has given up.
func (l Listener) Receive(notice *Notice) error {
	*notice = Notice{}
	_, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(notice))
	return err
}

// Deserted reports whether every process under the filter has ended.
func (l Listener) Deserted() bool {
	fds := []unix.PollFd{{Fd: int32(l)}}
	_, err := unix.Poll(fds, 0)
	return err == nil && fds[0].Revents&unix.POLLHUP != 0
}

// Waiting reports whether a call's thread still waits. While it does its id
// cannot have been reused, so what was read of it until now is its own.
func (l Listener) Waiting(id uint64) bool {
	return l.insist(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id)) == nil
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// send can fail only if the caller has died, and then nobody needs to know.
func (l Listener) send(r response) { _ = l.insist(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) }

// Return ends a call with a value.
func (l Listener) Return(id uint64, value int) { l.send(response{id: id, value: int64(value)}) }

// Fail ends a call with an error.
func (l Listener) Fail(id uint64, errno unix.Errno) { l.send(response{id: id, errno: -int32(errno)}) }

// Continue lets the kernel make the call, with whatever its pointers and
// descriptors stand for by then.
func (l Listener) Continue(id uint64) {
	l.send(response{id: id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

// Inject gives the caller a copy of fd, and returns its number there. With end,
// that number is the call's result as well.
func (l Listener) Inject(id uint64, fd int, closeOnExec, end bool) (int, error) {
	request := struct {
		id                               uint64
		flags, source, target, fileFlags uint32
	}{id: id, source: uint32(fd)}
	if closeOnExec {
		request.fileFlags = unix.O_CLOEXEC
	}
	if end {
		request.flags = unix.SECCOMP_ADDFD_FLAG_SEND
	}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}
