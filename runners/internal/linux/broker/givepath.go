//go:build linux

package broker

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// givePath is [call.give] for an O_PATH descriptor. The kernel will not inject one, but
// does pass it over a socket, from which a helper thread takes it. It closes fd.
func (c *call) givePath(fd int, closeOnExec bool) error {
	defer unix.Close(fd)
	h, err := c.helper(tracer.SharedDescriptors)
	if err != nil {
		return c.decline(Event{Operation: "broker"}, unix.ENOSYS,
			"the broker has to trace this process to make openat2 with O_PATH, and cannot: "+err.Error())
	}
	// The helper's end of the socket takes the lowest free number, as the result must.
	if err := h.connect(); err != nil {
		return err
	}
	received, err := c.pass(h, fd)
	if err == nil {
		var flags uint64
		if closeOnExec {
			flags = unix.O_CLOEXEC
		}
		c.result, err = h.Call(unix.SYS_DUP3, received, h.far, flags)
		_, _ = h.Call(unix.SYS_CLOSE, received)
	}
	if err != nil {
		_, _ = h.Call(unix.SYS_CLOSE, h.far)
	}
	return err
}

// pass sends a descriptor to a helper, and returns its number there.
func (c *call) pass(h *helper, fd int) (uint64, error) {
	message, err := c.placeRights(h, noDescriptor)
	if err != nil {
		return 0, err
	}
	if err := unix.Sendmsg(h.near, nil, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL); err != nil {
		return 0, err
	}
	if _, err := h.Call(unix.SYS_RECVMSG, h.far, message, unix.MSG_CMSG_CLOEXEC); err != nil {
		return 0, err
	}
	var number [4]byte
	if err := c.read(message+unix.SizeofMsghdr+unix.SizeofCmsghdr, number[:]); err != nil {
		return 0, err
	}
	received := int32(binary.NativeEndian.Uint32(number[:]))
	if received == noDescriptor {
		return 0, unix.EMFILE
	}
	return uint64(received), nil
}
