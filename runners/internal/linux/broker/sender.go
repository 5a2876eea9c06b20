//go:build linux

package broker

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// The receiver of a message on a unix socket can ask which process sent it, and
// Chromium finds its children so. Where that matters a helper thread sends the message,
// from the program's own memory, on the socket that we judged.

// senderFor returns the helper that is to send a message, or nil if we are to.
func (c *call) senderFor(s *socket, m *message) *helper {
	senderMatters := m.hasCredentials || c.sendersMatter.Load()
	if s.domain != unix.AF_UNIX || len(m.to) > 0 || !senderMatters {
		return nil
	}
	fitsSendto := len(m.vectors) <= 1 && !m.hasRights && !m.hasOthersCredentials
	if !c.maySendAnyHeader(s) && !fitsSendto {
		return nil
	}
	return c.optionalHelper()
}

// maySendAnyHeader reports whether it is harmless for the program to rewrite the
// header of a sendmsg: the socket ignores addresses, and descriptors may be passed.
func (c *call) maySendAnyHeader(s *socket) bool {
	lacksSendfd := func(l layerBinding) bool { return !l.promised.Has(pledge.Sendfd) }
	return s.kind != unix.SOCK_DGRAM && !slices.ContainsFunc(c.layers, lacksSendfd)
}

// sendThrough sends a message as the kernel would, though a helper must not block.
func (c *call) sendThrough(h *helper, s *socket, m *message) (whole bool, err error) {
	theirs, err := h.give(s.fd)
	if err != nil {
		return false, err
	}
	defer h.Call(unix.SYS_CLOSE, theirs) //nolint:errcheck // It ends with the helper anyway.
	unsent, control := slices.Clone(m.vectors), m.theirControl
	for c.result = 0; ; {
		if m.hasRights && control.size > 0 && h.closedCopies {
			return false, c.startAgain()
		}
		sent, err := c.sendOnce(h, s, theirs, unsent, control)
		if err == nil {
			c.result, c.acted, control = c.result+sent, true, vector{}
			if unsent = skip(unsent, uint64(sent)); len(unsent) == 0 {
				return true, nil
			}
		} else if errors.Is(err, unix.EAGAIN) {
			err = c.awaitRoom(s)
		}
		if err != nil && c.result > 0 {
			return false, nil
		} else if err != nil {
			return false, c.raiseIfBroken(s, err)
		}
	}
}

func (c *call) sendOnce(h *helper, s *socket, fd uint64, data []vector, control vector) (int, error) {
	flags := uint64(uint32(c.flags())) | unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	if !c.maySendAnyHeader(s) {
		only := append(data, vector{})[0]
		return h.Call(unix.SYS_SENDTO, fd, only.base, only.size, flags)
	}
	address, err := c.place(h, func(address uint64) []byte {
		message := header{vectors: address + unix.SizeofMsghdr, vectorCount: uint64(len(data)), control: control.base, controlSize: control.size}
		return slices.Concat(bytesOf(&message), bytesOfVectors(data))
	})
	if err != nil {
		return 0, err
	}
	return h.Call(unix.SYS_SENDMSG, fd, address, flags)
}

func bytesOfVectors(vectors []vector) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(vectors))), len(vectors)*unix.SizeofIovec)
}

// skip returns what is left of the vectors after count bytes.
func skip(vectors []vector, count uint64) []vector {
	for len(vectors) > 0 && vectors[0].size <= count {
		count, vectors = count-vectors[0].size, vectors[1:]
	}
	if len(vectors) > 0 {
		vectors[0].base, vectors[0].size = vectors[0].base+count, vectors[0].size-count
	}
	return vectors
}

// awaitRoom waits until a socket can take more, unless the call must not block or its time is up.
func (c *call) awaitRoom(s *socket) error {
	flags, err := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	if err != nil || flags&unix.O_NONBLOCK != 0 || c.flags()&unix.MSG_DONTWAIT != 0 {
		return unix.EAGAIN
	}
	var timeout *unix.Timespec
	if limit, err := unix.GetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO); err == nil && limit.Nano() != 0 {
		timeout = new(unix.NsecToTimespec(limit.Nano()))
	}
	return c.wait(func() error {
		ready, err := unix.Ppoll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}, timeout, nil)
		if err == nil && ready == 0 {
			return unix.EAGAIN
		}
		return err
	})
}

// callerUcred is what the kernel tells a receiver of the caller.
func (c *call) callerUcred() unix.Ucred {
	status, _ := c.callerStatus()
	return unix.Ucred{Pid: int32(c.callerPID()), Uid: uint32(status.Number("Uid", 10)), Gid: uint32(status.Number("Gid", 10))}
}
