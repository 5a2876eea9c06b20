//go:build linux

package broker

import (
	"math"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// "localhost" lets a server bind the wildcard address or any of the machine's own, where other machines could reach it.
// So a socket that may serve on localhost and not elsewhere is held to the loopback interface,
// whatever address it has.

// loopbackIndex is the same in every network namespace.
const loopbackIndex = 1

// servesOnlyLocalhost reports whether a layer lets the socket serve on a port of localhost,
// and not on that port of another address.
func (c *call) servesOnlyLocalhost(s *socket, port uint16) bool {
	at := func(address netip.Addr) policy.Subject {
		socket := s.describe()
		socket.Local = netip.AddrPortFrom(address, port)
		return policy.Subject{Socket: socket}
	}
	here, elsewhere := at(netip.AddrFrom4([4]byte{127, 0, 0, 1})), at(policy.ExampleAddress())
	if s.domain == unix.AF_INET6 {
		here, elsewhere = at(netip.IPv6Loopback()), at(policy.ExampleAddress6())
	}
	return slices.ContainsFunc(c.layers, func(l layerBinding) bool {
		only := func(action policy.Action) bool { return l.allows(here, action) && !l.allows(elsewhere, action) }
		return only(policy.Bind) || only(policy.Listen)
	})
}

// holdListener comes before listen. Only CAP_NET_RAW can change a socket's interface
// once it has one, and the filter refuses the option to a program that may have that.
func (c *call) holdListener(s *socket, subject policy.Subject) error {
	if !c.servesOnlyLocalhost(s, subject.Socket.Local.Port()) {
		return nil
	}
	// Tied to the loopback interface, a server at another interface's address could not be reached at all.
	if !hosts.IsLocal(subject.Socket.Local.Addr()) {
		return c.declineUnheld(policy.Listen, "network-inbound", subject, lockFilter(s.fd, loopbackFilter(nil)))
	}
	if index, err := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX); err == nil && index == loopbackIndex {
		return nil
	}
	return c.declineUnheld(policy.Listen, "network-inbound", subject, unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, loopbackIndex))
}

// holdDatagrams comes before a UDP socket gets an address, by bind or by its first send. It locks
// a packet filter on, since a UDP socket loses its interface when it is disconnected.
func (c *call) holdDatagrams(s *socket, local netip.AddrPort) error {
	if s.kind != unix.SOCK_DGRAM || local.Addr().IsLoopback() || !c.servesOnlyLocalhost(s, local.Port()) {
		return nil
	}
	if protocol := s.protocol(); protocol == unix.IPPROTO_ICMP || protocol == unix.IPPROTO_ICMPV6 {
		return nil // a ping socket takes only replies
	}
	var ports []uint16
	if local.Port() == 0 { // as a client binds, and it needs its replies
		var anyPort bool
		if ports, anyPort = c.portsElsewhere(s); anyPort {
			return nil
		}
	}
	subject := policy.Subject{Socket: s.describe()}
	subject.Socket.Local = local
	return c.declineUnheld(policy.Bind, "network-bind", subject, lockFilter(s.fd, loopbackFilter(ports)))
}

// lockFilter gives a socket a packet filter that cannot be taken off.
func lockFilter(fd int, filter []unix.SockFilter) error {
	_ = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1)
	// Another thread may have swapped the filter, or an earlier call locked one. What counts is what is there now.
	if err == nil && !hasFilter(fd, filter) && !hasFilter(fd, loopbackFilter(nil)) {
		err = unix.EPERM
	}
	return err
}

func (c *call) declineUnheld(action policy.Action, operation policy.Operation, subject policy.Subject, err error) error {
	if err == nil {
		return nil
	}
	return c.decline(Event{Action: action, Operation: operation, Subject: subject}, unix.EPERM,
		"the socket may serve only localhost, and cannot be held to the loopback interface, as when it has another interface or a locked filter: "+err.Error())
}

// portsElsewhere returns the ports of other machines to which a UDP socket may send.
func (c *call) portsElsewhere(s *socket) (ports []uint16, anyPort bool) {
	addresses, named := []netip.Addr{policy.ExampleAddress()}, []uint16{0} // 0 stands for the ports that no rule names
	if s.domain == unix.AF_INET6 {
		addresses = append(addresses, policy.ExampleAddress6())
	}
	for _, layer := range c.layers {
		for _, rule := range slices.Concat(layer.Policy.Reachable(policy.Connect), layer.Policy.HostRules()) {
			for _, leaf := range policy.Leaves(rule.Filter) {
				switch f := leaf.Filter.(type) {
				case policy.Address:
					named = append(named, uint16(max(f.Port, 0)))
				case policy.Host:
					if named = append(named, f.Pattern.Port); f.Pattern.Prefix.IsValid() && !f.Pattern.Prefix.Addr().IsLoopback() {
						addresses = append(addresses, f.Pattern.Prefix.Addr())
					}
				}
			}
		}
	}
	slices.Sort(named)
	ports = slices.DeleteFunc(slices.Compact(named), func(port uint16) bool {
		return !slices.ContainsFunc(addresses, func(address netip.Addr) bool {
			socket := s.describe()
			socket.Remote = netip.AddrPortFrom(address, port)
			return c.allows(policy.Subject{Socket: socket}, policy.Connect)
		})
	})
	return ports, slices.Contains(ports, 0)
}

// loopbackFilter takes the packets that come by the loopback interface or from one of the ports.
func loopbackFilter(ports []uint16) []unix.SockFilter {
	const interfaceIndex, sourcePort = 0xfffff000 + 8, 0 // SKF_AD_OFF + SKF_AD_IFINDEX, and an offset in the UDP header
	acceptIf := func(value uint32) []unix.SockFilter {
		return []unix.SockFilter{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: 1}, {Code: unix.BPF_RET, K: math.MaxUint32}}
	}
	filter := append([]unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: interfaceIndex}}, acceptIf(loopbackIndex)...)
	filter = append(filter, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: sourcePort})
	for _, port := range ports {
		filter = append(filter, acceptIf(uint32(port))...)
	}
	return append(filter, unix.SockFilter{Code: unix.BPF_RET})
}

func hasFilter(fd int, want []unix.SockFilter) bool {
	got, count := make([]unix.SockFilter, len(want)), uint32(len(want)) // SO_GET_FILTER counts instructions, not bytes
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_GET_FILTER,
		uintptr(unsafe.Pointer(&got[0])), uintptr(unsafe.Pointer(&count)), 0)
	return errno == 0 && slices.Equal(got, want)
}
