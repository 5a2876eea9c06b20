//go:build linux

package broker

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

// A message has its address in memory, where it could change after it was judged,
// and so could the socket behind a descriptor. So the broker sends a copy.
type message struct {
	to            address
	data, control []byte
	// vectors and theirControl say where the message is in the caller, and unread is
	// the part of its data that has not been copied yet.
	vectors, unread []vector
	theirControl    vector
	// These say what the control messages hold.
	hasRights, hasCredentials, hasOthersCredentials bool
}

// A header is a struct msghdr that points into the caller.
type header struct {
	name                 uint64
	nameSize             int32
	_                    int32
	vectors, vectorCount uint64
	control, controlSize uint64
	_                    uint64
}

type vector struct{ base, size uint64 }

const (
	maxVectors = 1024
	maxControl = 128 << 10
	// maxMessage bounds the copy. A stream is sent in pieces of that size.
	maxMessage = 8 << 20
)

func (c *call) send() error {
	s, err := c.callersSocket()
	if err != nil {
		return err
	}
	switch c.Kind {
	case calls.SendTo:
		m := message{unread: []vector{{c.rest(0), c.rest(1)}}}
		if m.to, err = c.address(c.rest(3), int32(c.rest(4))); err != nil {
			return err
		}
		if err := c.gather(s, &m); err != nil {
			return err
		}
		_, err := c.transmitAll(s, &m)
		return err
	case calls.SendMsg:
		_, err := c.sendFrom(s, c.rest(0))
		return err
	}
	const headerSize, entrySize = 56, 64 // of struct mmsghdr
	sent := 0
	// After a short write the next message would leave a hole in the stream.
	for whole := true; whole && sent < int(min(uint32(c.rest(1)), maxVectors)) && err == nil; sent++ {
		at := c.rest(0) + uint64(sent)*entrySize
		if whole, err = c.sendFrom(s, at); err != nil {
			break
		}
		err = c.write(at+headerSize, binary.NativeEndian.AppendUint32(nil, uint32(c.result)))
	}
	if c.result = sent; sent > 0 {
		return nil
	}
	return err
}

// sendFrom sends the message whose header is at an address in the caller.
func (c *call) sendFrom(s *socket, at uint64) (whole bool, err error) {
	var m message
	if err := c.copyMessage(s, at, &m); err != nil {
		return false, err
	}
	if h := c.senderFor(s, &m); h != nil {
		return c.sendThrough(h, s, &m)
	}
	return c.transmitAll(s, &m)
}

func (c *call) copyMessage(s *socket, at uint64, m *message) error {
	var h header
	err := c.read(at, bytesOf(&h))
	switch {
	case err != nil:
		return err
	case h.vectorCount > maxVectors:
		return unix.EMSGSIZE
	case h.controlSize > maxControl:
		return unix.ENOBUFS
	}
	m.control = make([]byte, h.controlSize)
	if h.name != 0 {
		if m.to, err = c.address(h.name, min(h.nameSize, maxAddressSize)); err != nil {
			return err
		}
	}
	vectors := make([]vector, h.vectorCount)
	if err := c.read(h.vectors, bytesOfVectors(vectors)); err != nil {
		return err
	}
	m.vectors, m.unread, m.theirControl = vectors, slices.Clone(vectors), vector{h.control, h.controlSize}
	if err := c.gather(s, m); err != nil {
		return err
	}
	if err := c.read(h.control, m.control); err != nil {
		return err
	}
	return c.translate(m)
}

// gather copies the next piece of the message's data.
func (c *call) gather(s *socket, m *message) error {
	for m.data = m.data[:0]; len(m.unread) > 0; m.unread = m.unread[1:] {
		v, have := &m.unread[0], len(m.data)
		size := min(v.size, uint64(maxMessage-have))
		if size < v.size && s.kind != unix.SOCK_STREAM {
			return unix.EMSGSIZE
		}
		m.data = append(m.data, make([]byte, size)...)
		if err := c.read(v.base, m.data[have:]); err != nil {
			return err
		}
		if v.base, v.size = v.base+size, v.size-size; v.size > 0 {
			break
		}
	}
	return nil
}

// translate rewrites the descriptors and the pid in control messages as ours.
// It must see every one that the kernel will, or the caller could send ours.
func (c *call) translate(m *message) error {
	const descriptorSize, maxDescriptors = 4, 253
	for rest := m.control; len(rest) >= unix.SizeofCmsghdr; {
		var h unix.Cmsghdr
		copy(bytesOf(&h), rest)
		if h.Len < unix.SizeofCmsghdr || h.Len > uint64(len(rest)) {
			return unix.EINVAL
		}
		data := rest[unix.SizeofCmsghdr:h.Len]
		rest = rest[min(unix.CmsgSpace(len(data)), len(rest)):]
		switch {
		case slices.Contains(calls.SourceRoutes[:], calls.Option{Level: uint32(h.Level), Name: uint32(h.Type)}):
			return c.refuseCall(refusal("sendmsg", errors.New("a source route could take a packet to another host than the one that was judged")))
		case h.Level != unix.SOL_SOCKET:
		case h.Type == unix.SCM_RIGHTS && len(data)/descriptorSize > maxDescriptors:
			return unix.EINVAL
		case h.Type == unix.SCM_RIGHTS:
			if err := c.requirePromise(pledge.Sendfd); err != nil {
				return err
			}
			for m.hasRights = true; len(data) >= descriptorSize; data = data[descriptorSize:] {
				ours, err := c.descriptor(int(int32(binary.NativeEndian.Uint32(data))))
				if err != nil {
					return err
				}
				binary.NativeEndian.PutUint32(data, uint32(ours))
			}
		case h.Type == unix.SCM_CREDENTIALS && len(data) == unix.SizeofUcred:
			var claimed unix.Ucred
			copy(bytesOf(&claimed), data)
			m.hasCredentials = true
			m.hasOthersCredentials = m.hasOthersCredentials || claimed != c.callerUcred()
			if int(claimed.Pid) == c.callerPID() {
				binary.NativeEndian.PutUint32(data, uint32(c.pid))
			}
		}
	}
	return nil
}

// transmitAll goes on while whole pieces are taken, as programs count on a call that
// blocks to send everything. Once some has gone, an error only cuts it short.
func (c *call) transmitAll(s *socket, m *message) (whole bool, err error) {
	const mostAtOnce = 1<<31 - maxMessage // so that the count fits in an int, as the kernel's does
	for sent := 0; ; m.control = nil {
		if err := c.transmit(s, m); err != nil && sent == 0 {
			return false, err
		} else if err != nil {
			c.result = 0
		}
		taken := c.result == len(m.data)
		sent += c.result
		if c.result = sent; !taken || len(m.unread) == 0 || sent >= mostAtOnce || c.gather(s, m) != nil {
			return taken && len(m.unread) == 0, nil
		}
	}
}

func (c *call) transmit(s *socket, m *message) error {
	var err error
	// A stream ignores the address, since TCP fast open is refused.
	if len(m.to) > 0 && s.kind != unix.SOCK_STREAM {
		if m.to, err = c.destination(s, m.to); err != nil {
			return err
		}
		if c.isRouting(s) {
			m.to = nil
		}
	}
	data := unix.Iovec{Base: unsafe.SliceData(m.data), Len: uint64(len(m.data))}
	h := unix.Msghdr{Iov: &data, Iovlen: 1, Control: unsafe.SliceData(m.control), Controllen: uint64(len(m.control))}
	if len(m.to) > 0 {
		h.Name, h.Namelen = &m.to[0], uint32(len(m.to))
	}
	// Our copy is gone when the call returns, so it cannot be lent to the kernel.
	flags := c.flags()&^unix.MSG_ZEROCOPY | unix.MSG_NOSIGNAL
	err = c.wait(func() error {
		n, _, errno := unix.Syscall(unix.SYS_SENDMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&h)), uintptr(flags))
		c.result = int(n)
		return orNil(errno)
	})
	return c.raiseIfBroken(s, err)
}

// raiseIfBroken sends the SIGPIPE that goes with the error of a send, and returns that error.
func (c *call) raiseIfBroken(s *socket, err error) error {
	if errors.Is(err, unix.EPIPE) && s.kind == unix.SOCK_STREAM && c.flags()&unix.MSG_NOSIGNAL == 0 {
		c.raise(unix.SIGPIPE)
	}
	return err
}
