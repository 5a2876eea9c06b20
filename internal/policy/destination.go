package policy

import (
	"net/netip"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// HostName returns the name that was looked up or connected to, or "" if there is none.
func (s *Subject) HostName() string {
	if s.Socket == nil {
		return ""
	}
	return s.Socket.Host
}

// IsLookup reports whether the subject is the lookup of a name, and not a connection to it.
func (s *Subject) IsLookup() bool {
	return s.HostName() != "" && !s.Socket.IsDatagram() && s.Socket.Remote.Port() == 0
}

// DescribeForLog is [Subject.Describe] for a log, which has the host's name apart. So the target is
// the address where one is known. Otherwise it is the name. A lookup has no port.
func (s *Subject) DescribeForLog() (kind, target string) {
	switch {
	case s.HostName() == "":
		return s.Describe()
	case s.Socket.Remote.IsValid() && s.IsLookup():
		target = s.Socket.Remote.Addr().String()
	case s.Socket.Remote.IsValid():
		target = s.Socket.Remote.String()
	default:
		target = hosts.Pattern{Name: s.Socket.Host, Port: s.Socket.Remote.Port()}.String()
	}
	return "remote_" + s.Socket.transport(), target
}

// HostPatterns returns the narrowest entries by which a host list allows the socket's peer:
// its name, and its address if it has no name or is not on the internet. A datagram has no name.
func (s *Socket) HostPatterns() (patterns []hosts.Pattern) {
	name := s.judgedName()
	if name != "" {
		patterns = append(patterns, hosts.Pattern{Name: name, Port: s.Remote.Port()})
	}
	if address := hosts.Plain(s.Remote.Addr()); address.IsValid() && (name == "" || hosts.IsInternal(address)) {
		patterns = append(patterns, hosts.Pattern{Prefix: netip.PrefixFrom(address, address.BitLen()), Port: s.Remote.Port()})
	}
	return patterns
}
