//go:build linux

package broker

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// bytesOf returns the memory of a kernel structure.
func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// transfer moves all of data from or to the caller's memory. The trap is
// process_vm_readv or process_vm_writev.
func (c *call) transfer(trap uintptr, address uint64, data []byte) error {
	err := c.copyDirectly(trap, address, data)
	if !isRefusal(err) {
		return err
	}
	h, err := c.neededHelper()
	if err != nil {
		return err
	}
	return h.transfer(trap, address, data)
}

func (c *call) copyDirectly(trap uintptr, address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	local := unix.Iovec{Base: &data[0], Len: uint64(len(data))}
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(data)}
	n, _, errno := unix.Syscall6(trap, uintptr(c.tid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	if errno == 0 && int(n) < len(data) {
		return unix.EFAULT
	}
	return orNil(errno)
}

// isRefusal reports whether reaching into the caller failed because it is not dumpable,
// or because a container's filter refuses the call that we used.
func isRefusal(err error) bool {
	return errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOSYS)
}

// isShortage reports whether a call failed for want of a descriptor, and so would any other way to do the same.
func isShortage(err error) bool { return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) }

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
	ours, err := c.hold(c.takeByPidfd(fd))
	if !isRefusal(err) {
		return ours, err
	}
	h, err := c.neededHelper()
	if err != nil {
		return -1, err
	}
	if h.closedCopies {
		return -1, c.startAgain()
	}
	if slices.Contains(h.added, fd) {
		return -1, unix.EBADF
	}
	return c.fetch(h, fd)
}

func (c *call) takeByPidfd(fd int) (int, error) {
	hasPidfd := true
	ours, err := c.useHandle(&c.thread.pidfds, c.tid, func() (int, error) {
		pidfd, err := unix.PidfdOpen(c.tid, unix.PIDFD_THREAD) // since Linux 6.9
		if err != nil && !isShortage(err) {
			pidfd, err = unix.PidfdOpen(c.tid, 0)
		}
		hasPidfd = err == nil
		return pidfd, err
	}, func(pidfd int) (int, error) { return unix.PidfdGetfd(pidfd, fd, 0) })
	if hasPidfd || isShortage(err) {
		return ours, err
	}
	pidfd, err := c.hold(unix.PidfdOpen(c.callerPID(), 0)) // a later thread, on an older kernel
	if err != nil {
		return -1, err
	}
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// pinDescriptor is descriptor for when any handle on the same file will do. That
// needs no helper thread where pidfd_getfd is refused.
func (c *call) pinDescriptor(fd int) (int, error) {
	ours, err := c.hold(c.takeByPidfd(fd))
	if !isRefusal(err) {
		return ours, err
	}
	if ours, err = c.pinCallers("fd/" + strconv.Itoa(fd)); errors.Is(err, unix.ENOENT) {
		return -1, unix.EBADF
	}
	return ours, err
}

// directory is pinDescriptor for the first argument of an *at call.
func (c *call) directory(fd int) (int, error) {
	if fd == unix.AT_FDCWD {
		return c.pinCallers("cwd")
	}
	return c.pinDescriptor(fd)
}

// pinCallers pins what a link in the caller's directory in /proc leads to.
func (c *call) pinCallers(link string) (int, error) {
	const flags = unix.O_PATH | unix.O_CLOEXEC
	ours, err := c.hold(c.useHandle(&c.thread.procDirs, c.tid,
		func() (int, error) { return unix.Open(procfs.Dir(c.tid), flags, 0) },
		func(dir int) (int, error) { return unix.Openat(dir, link, flags, 0) }))
	if isRefusal(err) {
		return c.pinAsCaller(procfs.Dir(c.tid)+"/"+link, 0)
	}
	return ours, err
}
