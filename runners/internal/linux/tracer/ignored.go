//go:build linux

package tracer

import (
	"os"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// The kernel drops a signal that a process ignores, unless the process is traced. Then
// the signal wakes it, so that the tracer can see it, and that cuts a blocked write short.
// Python would lose the rest of its output each time a child ended or the terminal was
// resized. So the thread is made to finish what such a signal has interrupted.

// hideIgnored reports whether it has dealt with a signal, and resumed the thread.
func (t *tracee) hideIgnored(signal unix.Signal) bool {
	// These two come with a write that has failed, and would again.
	if t.injection.Load() != nil || t.held != nil || signal == unix.SIGPIPE || signal == unix.SIGXFSZ {
		return false
	}
	returned, err := t.registers()
	if err != nil {
		return false
	}
	call, result, ok := t.returnedCall(&returned)
	if !ok {
		return false
	}
	if result == -int(unix.EINTR) && waitsForEver(call) && t.ignores(signal) {
		again := returned.beforeCall()
		again.setCall(call)
		t.orKill(t.setRegisters(&again))
		t.resume(0)
		return true
	}
	rest := t.unfinished(call, result)
	if len(rest) == 0 || !t.ignores(signal) {
		return false
	}
	t.finish(returned, result, rest)
	return true
}

func (t *tracee) ignores(signal unix.Signal) bool {
	status, _ := procfs.ReadStatus(t.id)
	byDefault := slices.Contains([]unix.Signal{unix.SIGCHLD, unix.SIGURG, unix.SIGWINCH, unix.SIGCONT}, signal)
	return status.HasSignal("SigIgn", signal) || byDefault && !status.HasSignal("SigCgt", signal)
}

// waitsForEver reports whether a call is one that any signal fails with EINTR, and has no
// timeout. One that has is left failed, as nobody knows how much of its time is left.
func waitsForEver(call Syscall) bool {
	switch call.Number {
	case sysEpollWait, unix.SYS_EPOLL_PWAIT:
		return int32(call.Args[3]) < 0
	case unix.SYS_EPOLL_PWAIT2, unix.SYS_SEMTIMEDOP:
		return call.Args[3] == 0
	case unix.SYS_RT_SIGTIMEDWAIT:
		return call.Args[2] == 0
	}
	return call.Number == unix.SYS_SEMOP
}

// A piece is a call that transfers size bytes.
type piece struct {
	Syscall
	size uint64
}

// A span is a struct iovec in the thread's memory.
type span struct{ base, size uint64 }

// unfinished returns the calls that complete one which has transferred only done bytes,
// where it would have gone on but for a signal.
func (t *tracee) unfinished(call Syscall, done int) (rest []piece) {
	if done <= 0 {
		return nil
	}
	fd, next, spans := call.Args[0], call.Number, []span{{call.Args[1], call.Args[2]}}
	var flags uint64
	switch call.Number {
	case unix.SYS_WRITE:
	case unix.SYS_SENDTO:
		flags = call.Args[3]
	case unix.SYS_WRITEV:
		next, spans = unix.SYS_WRITE, t.readSpans(call.Args[1], call.Args[2])
	case unix.SYS_SENDMSG:
		const vectorsOffset = 16 // in struct msghdr, where a pointer and a count are as in a span
		header := append(t.readSpans(call.Args[1]+vectorsOffset, 1), span{})[0]
		next, flags, spans = unix.SYS_SENDTO, call.Args[2], t.readSpans(header.base, header.size)
	case unix.SYS_RECVFROM:
		if flags = call.Args[3]; flags&(unix.MSG_WAITALL|unix.MSG_PEEK) != unix.MSG_WAITALL || !t.isStream(fd) {
			return nil
		}
	case unix.SYS_READ:
		if uint64(done) == call.Args[2] || !t.isEndless(fd) {
			return nil
		}
	case unix.SYS_GETRANDOM:
		if left := call.Args[1] - uint64(done); left > 0 {
			return []piece{{Syscall{next, [6]uint64{call.Args[0] + uint64(done), left, call.Args[2]}}, left}}
		}
		return nil
	default:
		return nil
	}
	skip := uint64(done)
	for _, s := range spans {
		if skipped := min(skip, s.size); skipped < s.size {
			rest = append(rest, piece{Syscall{next, [6]uint64{fd, s.base + skipped, s.size - skipped, flags}}, s.size - skipped})
		}
		skip -= min(skip, s.size)
	}
	return rest
}

// readSpans returns none if the thread's memory cannot be read.
func (t *tracee) readSpans(address, count uint64) []span {
	const maxSpans = 1024
	if count == 0 || count > maxSpans {
		return nil
	}
	spans, size := make([]span, count), count*unix.SizeofIovec
	ours := []unix.Iovec{{Base: (*byte)(unsafe.Pointer(&spans[0])), Len: size}}
	if n, _ := unix.ProcessVMReadv(t.id, ours, []unix.RemoteIovec{{Base: uintptr(address), Len: int(size)}}, 0); n != int(size) {
		return nil
	}
	return spans
}

func (t *tracee) descriptorPath(fd uint64) string {
	return procfs.Dir(t.id) + "/fd/" + strconv.Itoa(int(int32(fd)))
}

// isEndless reports whether a descriptor is a device of which a read is short only if it is interrupted.
func (t *tracee) isEndless(fd uint64) bool {
	name, _ := os.Readlink(t.descriptorPath(fd))
	return name == "/dev/zero" || name == "/dev/urandom" || name == "/dev/random"
}

// isStream goes by the name of a socket's protocol. On a datagram socket, MSG_WAITALL does not wait.
func (t *tracee) isStream(fd uint64) bool {
	name := make([]byte, 32)
	n, _ := unix.Getxattr(t.descriptorPath(fd), "system.sockprotoname", name)
	protocol := string(name[:max(n-1, 0)])
	return protocol == "TCP" || protocol == "TCPv6" || protocol == "UNIX-STREAM"
}

// finish has the thread make the rest of a call, which any signal may interrupt as before.
// Whenever it is not in one of the pieces, the thread stands as if the call had returned
// the total so far.
func (t *tracee) finish(returned registers, total int, rest []piece) {
	t.inject(returned.beforeCall(), &injection{Syscall: rest[0].Syscall, yields: true, done: func(result int, _ error) {
		if t.tracer.find(t.id) != t {
			return
		}
		if total += result; uint64(result) == rest[0].size && len(rest) > 1 {
			t.finish(returned, total, rest[1:])
			return
		}
		returned.setResult(total)
		t.orKill(t.setRegisters(&returned))
	}})
}
