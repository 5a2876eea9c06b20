//go:build linux

package broker

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// askKernel makes one netlink request, and returns the body of each reply.
func askKernel(protocol int, kind, flags uint16, request []byte) (replies [][]byte, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(request)), Type: kind, Flags: unix.NLM_F_REQUEST | flags}
	if _, err := unix.Write(fd, slices.Concat(bytesOf(&header), request)); err != nil {
		return nil, err
	}
	for {
		buffer := make([]byte, 8<<10) // the kernel fills no more than this unless it has been offered more
		n, from, err := unix.Recvfrom(fd, buffer, 0)
		if err != nil {
			return nil, err
		}
		if sender, ok := from.(*unix.SockaddrNetlink); !ok || sender.Pid != 0 {
			continue
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			if m.Header.Type == unix.NLMSG_DONE || m.Header.Type == unix.NLMSG_ERROR {
				return replies, orNil(unix.Errno(-int32(binary.NativeEndian.Uint32(m.Data))))
			}
			if replies = append(replies, m.Data); m.Header.Flags&unix.NLM_F_MULTI == 0 {
				return replies, nil
			}
		}
	}
}

// isThisMachine asks the routing table whether packets to a plain address are delivered here.
func isThisMachine(address netip.Addr) (bool, error) {
	route := unix.RtMsg{Family: unix.AF_INET, Dst_len: uint8(address.BitLen())}
	if address.Is6() {
		route.Family = unix.AF_INET6
	}
	to := unix.RtAttr{Len: uint16(unix.SizeofRtAttr + address.BitLen()/8), Type: unix.RTA_DST}
	replies, err := askKernel(unix.NETLINK_ROUTE, unix.RTM_GETROUTE, 0, slices.Concat(bytesOf(&route), bytesOf(&to), address.AsSlice()))
	if errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EHOSTUNREACH) {
		return false, nil
	}
	if err != nil || len(replies) == 0 {
		return false, err
	}
	copy(bytesOf(&route), replies[0])
	return route.Type == unix.RTN_LOCAL, nil
}

// These are struct inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg, of sock_diag(7).
type (
	diagID struct {
		port, _    [2]byte
		address, _ [16]byte
		_          uint32
		cookie     [2]uint32
	}
	diagRequest struct {
		family, protocol, _, _ uint8
		states                 uint32
		id                     diagID
	}
	diagReply struct {
		_  [4]uint8
		id diagID
		_  [5]uint32
	}
)

// A tcpListener is a listening socket of any process in our network namespace.
type tcpListener struct {
	address netip.Addr
	v6Only  bool
	cookie  uint64
}

// takes reports whether a connection to a plain address could arrive at the listener.
func (l tcpListener) takes(to netip.Addr) bool {
	return l.address == to || l.address.IsUnspecified() && (l.address.Is4() == to.Is4() || l.address.Is6() && !l.v6Only)
}

// tcpListeners returns those on a port, or on every port if it is 0.
func tcpListeners(port uint16) (found []tcpListener, err error) {
	const listening, v6OnlyAttribute = 10, 11
	for _, family := range [...]uint8{unix.AF_INET, unix.AF_INET6} {
		request := diagRequest{family: family, protocol: unix.IPPROTO_TCP, states: 1 << listening}
		binary.BigEndian.PutUint16(request.id.port[:], port)
		replies, err := askKernel(unix.NETLINK_SOCK_DIAG, unix.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP, bytesOf(&request))
		if err != nil {
			return nil, err
		}
		for _, body := range replies {
			var reply diagReply
			only := attribute(body[copy(bytesOf(&reply), body):], v6OnlyAttribute)
			address := netip.AddrFrom16(reply.id.address).Unmap()
			if family == unix.AF_INET {
				address = netip.AddrFrom4([4]byte(reply.id.address[:]))
			}
			found = append(found, tcpListener{address, len(only) > 0 && only[0] != 0, uint64(reply.id.cookie[0]) | uint64(reply.id.cookie[1])<<32})
		}
	}
	return found, nil
}

// attribute returns the value of one in a list of netlink attributes, or nil.
func attribute(list []byte, kind uint16) []byte {
	for len(list) >= unix.SizeofRtAttr {
		var header unix.RtAttr
		copy(bytesOf(&header), list)
		size := min(max(int(header.Len), unix.SizeofRtAttr), len(list))
		if header.Type == kind {
			return list[unix.SizeofRtAttr:size]
		}
		list = list[min((size+3)&^3, len(list)):]
	}
	return nil
}
