//go:build linux

package broker

import (
	"bytes"
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// bytesOf returns the memory of a kernel structure.
func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// transfer moves all of data from or to the caller's memory.
func (c *call) transfer(trap uintptr, address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	local := unix.Iovec{Base: &data[0], Len: uint64(len(data))}
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(data)}
	n, _, errno := unix.Syscall6(trap, uintptr(c.tid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	switch {
	case errno != 0:
		return c.unreachable(errno)
	case int(n) < len(data):
		return unix.EFAULT
	}
	return nil
}

func (c *call) read(address uint64, data []byte) error {
	return c.transfer(unix.SYS_PROCESS_VM_READV, address, data)
}

func (c *call) write(address uint64, data []byte) error {
	if err := c.confirm(); err != nil {
		return err
	}
	return c.transfer(unix.SYS_PROCESS_VM_WRITEV, address, data)
}

// text reads a C string. It goes by pieces that lie within a page, as the next
// page may not be mapped.
func (c *call) text(address uint64) (string, error) {
	const piece = 256
	buffer := c.thread.buffer[:]
	for have := 0; have < len(buffer); {
		next := address + uint64(have)
		untilPage := os.Getpagesize() - int(next%uint64(os.Getpagesize()))
		part := buffer[have:min(have+piece, have+untilPage, len(buffer))]
		if err := c.read(next, part); err != nil {
			return "", err
		}
		if end := bytes.IndexByte(part, 0); end >= 0 {
			return string(buffer[:have+end]), nil
		}
		have += len(part)
	}
	return "", unix.ENAMETOOLONG
}

// unreachable explains the error of reaching into a caller that forbids it.
func (c *call) unreachable(err error) error {
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) {
		return c.decline(Event{Operation: "broker"}, unix.EPERM,
			"the broker cannot read this process, which is not dumpable or has other credentials; --enforce kernel needs no broker")
	}
	return err
}

func (c *call) callerStatus() (procfs.Status, error) {
	var err error
	if c.status == nil {
		c.status, err = procfs.ReadStatus(c.tid)
	}
	return c.status, err
}

// callerPID is zero if the caller is gone.
func (c *call) callerPID() int {
	status, _ := c.callerStatus()
	return int(status.Number("Tgid", 10))
}

// useUmask has the acting thread create files as the caller does.
func (c *call) useUmask() error {
	status, err := c.callerStatus()
	c.umask = new(int(status.Number("Umask", 8)))
	return err
}

// descriptor returns our own copy of one of the caller's descriptors.
func (c *call) descriptor(fd int) (int, error) {
	t := c.thread
	if t.pidfdOf == c.tid {
		// A pidfd dies with its process, so ESRCH is the sign of a reused id.
		if ours, err := c.hold(unix.PidfdGetfd(t.pidfd, fd, 0)); !errors.Is(err, unix.ESRCH) {
			return ours, c.unreachable(err)
		}
	}
	t.forgetProcess()
	const pidfdThread = unix.O_EXCL // since Linux 6.9
	pidfd, err := unix.PidfdOpen(c.tid, pidfdThread)
	if err != nil {
		if pidfd, err = unix.PidfdOpen(c.tid, 0); err != nil {
			return c.descriptorOfProcess(fd)
		}
	}
	t.pidfd, t.pidfdOf = pidfd, c.tid
	ours, err := c.hold(unix.PidfdGetfd(pidfd, fd, 0))
	return ours, c.unreachable(err)
}

// descriptorOfProcess serves a later thread, where it can have no pidfd.
func (c *call) descriptorOfProcess(fd int) (int, error) {
	pidfd, err := c.hold(unix.PidfdOpen(c.callerPID(), 0))
	if err != nil {
		return -1, err
	}
	ours, err := c.hold(unix.PidfdGetfd(pidfd, fd, 0))
	return ours, c.unreachable(err)
}

// directory is descriptor for the first argument of an *at call.
func (c *call) directory(fd int) (int, error) {
	if fd != unix.AT_FDCWD {
		return c.descriptor(fd)
	}
	ours, err := c.hold(unix.Open(procfs.Dir(c.tid)+"/cwd", unix.O_PATH|unix.O_CLOEXEC, 0))
	return ours, c.unreachable(err)
}
