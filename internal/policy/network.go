package policy

import "net/netip"

const (
	unixDomain  = "AF_UNIX"
	inetDomain  = "AF_INET"
	inet6Domain = "AF_INET6"
	streamType  = "SOCK_STREAM"
	dgramType   = "SOCK_DGRAM"
)

func (f SocketIs) matches(socket *Socket) bool {
	return socket != nil &&
		(f.Domain == "" || f.Domain == socket.Domain) &&
		(f.Type == "" || f.Type == socket.Type) &&
		(f.Protocol < 0 || f.Protocol == socket.Protocol)
}

// An unbound socket is tested as the wildcard address and port 0. That is why (local ip "localhost:*")
// admits every outbound connection. A socket with no peer, as at bind and listen, matches no remote filter.
func (f Address) match(socket *Socket) (truth, string) {
	if socket == nil || !f.carries(socket) {
		return no, ""
	}
	address, isThisMachine := socket.Local, socket.LocalIsThisMachine
	if f.Remote {
		address, isThisMachine = socket.Remote, socket.RemoteIsThisMachine
	}
	if f.Remote && socket.Host == "" && !address.IsValid() {
		return no, ""
	}
	if f.Port >= 0 && f.Port != int(address.Port()) {
		return no, ""
	}
	if f.Remote && socket.Host != "" && !address.IsValid() {
		return f.matchName()
	}
	host, why := f.matchHost(address.Addr(), isThisMachine)
	switch {
	case host == no || f.Family == 0:
		return host, why
	case address.Addr().Is4In6():
		return maybe, "it is not known whether an IPv4-mapped address counts as IPv4 or as IPv6"
	case (f.Family == 4) != (socket.Domain == inetDomain):
		return no, ""
	default:
		return host, why
	}
}

// matchName is for a peer that is known only by its name, and is taken to be another machine.
func (f Address) matchName() (truth, string) {
	if !f.Localhost && f.Family != 0 {
		return maybe, "it is not known whether the name leads to an IPv4 or an IPv6 address"
	}
	return truthOf(!f.Localhost), ""
}

// carries reports whether the socket speaks the filter's protocol.
func (f Address) carries(socket *Socket) bool {
	if socket.Domain != inetDomain && socket.Domain != inet6Domain {
		return false
	}
	switch f.Protocol {
	case "tcp":
		return socket.Type == streamType
	case "udp":
		return socket.Type == dgramType
	default:
		return true
	}
}

func isLocalhost(host netip.Addr) bool {
	return host == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || host == netip.IPv6Loopback()
}

func (f Address) matchHost(host netip.Addr, isThisMachine bool) (truth, string) {
	host = host.WithZone("")
	switch {
	case !f.Localhost, isLocalhost(host):
		return yes, ""
	case host.Is4In6():
		return no, ""
	case host.IsValid() && !host.IsUnspecified():
		return truthOf(isThisMachine), ""
	case f.Remote:
		return maybe, "it is not known whether a remote localhost covers the wildcard address"
	default:
		return yes, ""
	}
}
