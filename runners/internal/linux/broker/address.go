//go:build linux

package broker

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An address is our copy of a struct sockaddr.
type address []byte

const (
	familySize     = 2
	maxAddressSize = 128
)

func (c *call) address(pointer uint64, size int32) (address, error) {
	if size < 0 || size > maxAddressSize {
		return nil, unix.EINVAL
	}
	a := make(address, size, maxAddressSize)
	return a, c.read(pointer, a)
}

func (a address) family() int {
	if len(a) < familySize {
		return unix.AF_UNSPEC
	}
	return int(binary.NativeEndian.Uint16(a))
}

// internet reads an IPv4 or IPv6 address. An IPv4 socket takes AF_UNSPEC for AF_INET.
func (a address) internet() (netip.AddrPort, error) {
	const shortestInet6 = 24
	switch family := a.family(); {
	case family == unix.AF_INET6 && len(a) >= shortestInet6:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(a[8:])), binary.BigEndian.Uint16(a[2:])), nil
	case family == unix.AF_INET6 || len(a) < unix.SizeofSockaddrInet4:
		return netip.AddrPort{}, unix.EINVAL
	case family == unix.AF_INET || family == unix.AF_UNSPEC:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[4:])), binary.BigEndian.Uint16(a[2:])), nil
	default:
		return netip.AddrPort{}, unix.EAFNOSUPPORT
	}
}

func internetAddress(at netip.AddrPort) address {
	family, size, offset := unix.AF_INET, unix.SizeofSockaddrInet4, 4
	if at.Addr().Is6() {
		family, size, offset = unix.AF_INET6, unix.SizeofSockaddrInet6, 8
	}
	a := make(address, size)
	binary.NativeEndian.PutUint16(a, uint16(family))
	binary.BigEndian.PutUint16(a[familySize:], at.Port())
	copy(a[offset:], at.Addr().AsSlice())
	return a
}

// loopback returns the loopback address of the same form as an internet address: IPv4, IPv6 or mapped.
func (a address) loopback() netip.Addr {
	four := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	switch at, _ := a.internet(); {
	case at.Addr().Is4In6():
		return netip.AddrFrom16(four.As16())
	case at.Addr().Is6():
		return netip.IPv6Loopback()
	default:
		return four
	}
}

// unixName returns a unix socket's path, or else "@" and its abstract name, which
// is empty for an unnamed socket.
func (a address) unixName() (name string, isPath bool, err error) {
	switch {
	case a.family() != unix.AF_UNIX || len(a) > unix.SizeofSockaddrUnix:
		return "", false, unix.EINVAL
	case len(a) == familySize:
		return "@", false, nil
	case a[familySize] == 0:
		return "@" + string(a[familySize+1:]), false, nil
	}
	path, _, _ := bytes.Cut(a[familySize:], []byte{0})
	return string(path), true, nil
}

func unixAddress(path string) address {
	return append(binary.NativeEndian.AppendUint16(make(address, 0, maxAddressSize), unix.AF_UNIX), path...)
}

// pass makes connect or bind with the address.
func (a address) pass(trap uintptr, fd int) error {
	_, _, errno := unix.Syscall(trap, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(len(a)))
	return orNil(errno)
}

// localAddress returns what a socket is bound to.
func localAddress(fd int) (address, error) { return socketAddress(unix.SYS_GETSOCKNAME, fd) }

// socketAddress makes getsockname or getpeername.
func socketAddress(trap uintptr, fd int) (address, error) {
	a, size := make(address, maxAddressSize), uint32(maxAddressSize)
	_, _, errno := unix.RawSyscall(trap, uintptr(fd), uintptr(unsafe.Pointer(&a[0])), uintptr(unsafe.Pointer(&size)))
	return a[:min(size, maxAddressSize)], orNil(errno)
}

// The names by which policies know domains and types. Netlink is Linux's AF_ROUTE.
var (
	domainNames = [...]string{
		unix.AF_UNIX: "AF_UNIX", unix.AF_INET: "AF_INET", unix.AF_INET6: "AF_INET6", unix.AF_NETLINK: "AF_ROUTE", unix.AF_VSOCK: "AF_VSOCK",
	}
	typeNames = [...]string{
		unix.SOCK_STREAM: "SOCK_STREAM", unix.SOCK_DGRAM: "SOCK_DGRAM", unix.SOCK_RAW: "SOCK_RAW",
		unix.SOCK_RDM: "SOCK_RDM", unix.SOCK_SEQPACKET: "SOCK_SEQPACKET",
	}
)

func nameIn(names []string, number int) string {
	if number < 0 || number >= len(names) || names[number] == "" {
		return "linux-" + strconv.Itoa(number)
	}
	return names[number]
}
