//go:build linux

package broker

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// A standIn is an address of ours that a socket was led to in place of the one it asked for.
// The calls in this file tell the program what it expects to hear. Nothing is enforced by them.
type standIn struct {
	asked        address
	actual       netip.AddrPort
	takesLookups bool
	// failure is why the server could not be reached, until the program has been told.
	failure atomic.Uint32
}

// explain replaces the error that a socket got when we gave up on it.
func (s *standIn) explain(err error) error {
	if s == nil || err == nil {
		return err
	}
	return cmp.Or(orNil(unix.Errno(s.failure.Swap(0))), err)
}

func (s *standIn) disguise(peer address) address {
	if actual, err := peer.internet(); err != nil || actual.Port() != s.actual.Port() || actual.Addr().Unmap() != s.actual.Addr().Unmap() {
		return peer
	}
	asked, _ := s.asked.internet()
	if peer.family() == unix.AF_INET6 {
		asked = netip.AddrPortFrom(netip.AddrFrom16(asked.Addr().As16()), asked.Port())
	}
	shown := internetAddress(asked)
	if s.asked.family() == unix.AF_INET6 {
		copy(shown, s.asked) // for its scope
	}
	return shown
}

// standIns knows sockets by their inodes. We are not told when one is closed, so those
// that have gone longest without use are forgotten.
type standIns struct {
	mutex         sync.Mutex
	recent, older map[uint64]*standIn
}

func (t *standIns) put(fd int, s *standIn) {
	var file unix.Stat_t
	if unix.Fstat(fd, &file) == nil {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.keep(file.Ino, s)
	}
}

func (t *standIns) keep(inode uint64, s *standIn) {
	const generation = 2 * maxRelays
	if t.recent == nil || len(t.recent) >= generation {
		t.older, t.recent = t.recent, map[uint64]*standIn{}
	}
	t.recent[inode] = s
}

func (t *standIns) of(fd int) *standIn {
	var file unix.Stat_t
	if unix.Fstat(fd, &file) != nil {
		return nil
	}
	return t.ofFile(&file)
}

func (t *standIns) ofFile(file *unix.Stat_t) *standIn {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	s := cmp.Or(t.recent[file.Ino], t.older[file.Ino])
	if s == nil || file.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return nil
	}
	t.keep(file.Ino, s)
	return s
}

// withStandIn serves a call whose socket has a stand-in that matters to it, and leaves any other to the kernel.
func (c *call) withStandIn(matters func(*standIn) bool, serve func(fd int, s *standIn) error) error {
	// Most sockets have none, and /proc shows that without the cost of fetching the descriptor.
	var file unix.Stat_t
	if err := unix.Stat(procfs.Dir(c.tid)+"/fd/"+strconv.Itoa(c.integer(1)), &file); !isRefusal(err) {
		if s := c.standIns.ofFile(&file); s == nil || !matters(s) {
			return errContinue
		}
	}
	fd, err := c.descriptor(c.integer(1))
	if err != nil {
		return errContinue
	}
	if s := c.standIns.of(fd); s != nil && matters(s) {
		return serve(fd, s)
	}
	return errContinue
}

// writeSized stores a value for the caller as move_addr_to_user does: as much as fits, and then its whole size.
func (c *call) writeSized(at, sizeAt uint64, value []byte) error {
	var room int32
	if err := c.read(sizeAt, bytesOf(&room)); err != nil {
		return err
	}
	if room < 0 {
		return unix.EINVAL
	}
	return cmp.Or(c.write(at, value[:min(int(room), len(value))]), c.write(sizeAt, binary.NativeEndian.AppendUint32(nil, uint32(len(value)))))
}

func (c *call) getpeername() error {
	return c.withStandIn(func(*standIn) bool { return true }, func(fd int, s *standIn) error {
		peer, err := socketAddress(unix.SYS_GETPEERNAME, fd)
		if err != nil {
			return err
		}
		return c.writeSized(c.notice.Args[1], c.notice.Args[2], s.disguise(peer))
	})
}

// socketError is getsockopt(SO_ERROR), by which a program learns how a connect ended.
func (c *call) socketError() error {
	return c.withStandIn(func(s *standIn) bool { return s.failure.Load() != 0 }, func(fd int, s *standIn) error {
		pending, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
		if err != nil {
			return err
		}
		errno, _ := errors.AsType[unix.Errno](s.explain(orNil(unix.Errno(pending))))
		return c.writeSized(c.notice.Args[3], c.notice.Args[4], binary.NativeEndian.AppendUint32(nil, uint32(errno)))
	})
}

func takesLookups(s *standIn) bool { return s.takesLookups }

// recvfrom and recvmsg matter because musl and c-ares drop a reply that is not from the resolver they asked.
func (c *call) recvfrom() error {
	return c.withStandIn(takesLookups, func(fd int, s *standIn) error {
		args := &c.notice.Args
		from, _, err := c.receive(fd, []vector{{args[1], args[2]}}, c.integer(4))
		if err != nil || args[4] == 0 {
			return err
		}
		return c.writeSized(args[4], args[5], s.disguise(from))
	})
}

func (c *call) recvmsg() error {
	return c.withStandIn(takesLookups, func(fd int, s *standIn) error {
		var h header
		at := c.notice.Args[1]
		if c.read(at, bytesOf(&h)) != nil || h.name == 0 || h.vectorCount > maxVectors || c.integer(3)&unix.MSG_ERRQUEUE != 0 {
			return errContinue
		}
		vectors := make([]vector, h.vectorCount)
		if err := c.read(h.vectors, bytesOfVectors(vectors)); err != nil {
			return err
		}
		from, flags, err := c.receive(fd, vectors, c.integer(3))
		if err != nil {
			return err
		}
		noControlAndFlags := binary.NativeEndian.AppendUint32(make([]byte, unsafe.Sizeof(h.controlSize)), uint32(flags))
		return cmp.Or(c.writeSized(h.name, at+uint64(unsafe.Offsetof(h.nameSize)), s.disguise(from)),
			c.write(at+uint64(unsafe.Offsetof(h.controlSize)), noControlAndFlags))
	})
}

// receive takes one datagram into the caller's memory, and makes its size the call's result.
func (c *call) receive(fd int, into []vector, flags int) (from address, flagsOut int32, err error) {
	const largestDatagram = 1 << 16
	var room uint64
	for _, v := range into {
		room = min(room+min(v.size, largestDatagram), largestDatagram)
	}
	data, from := make([]byte, room), make(address, maxAddressSize)
	h := unix.Msghdr{Name: &from[0], Namelen: maxAddressSize, Iov: &unix.Iovec{Base: unsafe.SliceData(data), Len: room}, Iovlen: 1}
	err = c.wait(func() error {
		n, _, errno := unix.Syscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&h)), uintptr(flags))
		c.result = int(n)
		return orNil(errno)
	})
	if err != nil {
		return nil, 0, err
	}
	data = data[:min(c.result, len(data))]
	for _, v := range into {
		size := min(v.size, uint64(len(data)))
		if err := c.write(v.base, data[:size]); err != nil {
			return nil, 0, err
		}
		data = data[size:]
	}
	return from[:min(h.Namelen, maxAddressSize)], h.Flags, nil
}
