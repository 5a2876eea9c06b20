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

// DescribeForLog is [Subject.Describe] for a log, which has the host's name apart. So the target is
// the address where one is known. Otherwise it is the name, with no port if it was only looked up.
func (s *Subject) DescribeForLog() (kind, target string) {
	switch {
	case s.HostName() == "":
		return s.Describe()
	case s.Socket.Remote.IsValid():
		target = s.Socket.Remote.String()
	default:
		target = hosts.Pattern{Name: s.Socket.Host, Port: s.Socket.Remote.Port()}.String()
	}
	return "remote_" + s.Socket.transport(), target
}

// HostPatterns returns the narrowest entries by which a host list allows the socket's peer:
// its name, and its address if it has no name or is not on the internet.
func (s *Socket) HostPatterns() (patterns []hosts.Pattern) {
	if s.Host != "" {
		patterns = append(patterns, hosts.Pattern{Name: s.Host, Port: s.Remote.Port()})
	}
	if address := hosts.Plain(s.Remote.Addr()); address.IsValid() && (s.Host == "" || hosts.IsInternal(address)) {
		patterns = append(patterns, hosts.Pattern{Prefix: netip.PrefixFrom(address, address.BitLen()), Port: s.Remote.Port()})
	}
	return patterns
}
