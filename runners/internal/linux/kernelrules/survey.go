//go:build linux

package kernelrules

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A survey decides an action for every address by trying one of each class that
// the policy's filters can tell apart.
type survey struct {
	policy *policy.Policy
	action policy.Action
	// ports are those that the filters name, and last one that they do not.
	ports, localPorts []int
	// splitsAbstract is set if a filter may tell one abstract name from another.
	splitsAbstract bool
	// moreHosts are those that only a [policy.Scope] tells from the usual ones.
	moreHosts []string
}

func surveyAddresses(p *policy.Policy, action policy.Action) *survey {
	s := &survey{policy: p, action: action}
	for _, rule := range p.Reachable(action) {
		for _, leaf := range policy.Leaves(rule.Filter) {
			s.note(leaf.Filter)
		}
	}
	other := 1
	for slices.Contains(s.ports, other) {
		other++
	}
	s.ports, s.localPorts = append(s.ports, other), append(s.localPorts, other)
	return s
}

func (s *survey) note(filter policy.Filter) {
	switch filter := filter.(type) {
	case policy.Text:
		s.splitsAbstract = s.splitsAbstract || !strings.HasPrefix(filter.Value, "/")
	case *policy.Regex:
		s.splitsAbstract = true
	case policy.Scope:
		s.moreHosts = policy.ScopeExamples()
	case policy.Address:
		if filter.Port >= 0 && !slices.Contains(s.ports, filter.Port) {
			s.ports = append(s.ports, filter.Port)
		}
		if filter.Port >= 0 && !filter.Remote {
			s.localPorts = append(s.localPorts, filter.Port)
		}
	}
}

func (s *survey) allowsEveryPath() bool { return s.policy.CoversBelow(s.action, "/") == policy.Always }

func (s *survey) allowsEveryAbstractName() bool {
	return !s.splitsAbstract && allowsUnixName(s.policy, s.action, "@name")
}

// allowsUnixName asks of every type of socket, as Landlock does not tell them apart.
func allowsUnixName(p *policy.Policy, action policy.Action, name string) bool {
	for _, socketType := range [...]string{"SOCK_STREAM", "SOCK_DGRAM", "SOCK_SEQPACKET"} {
		subject := policy.Subject{Path: name, Vnode: policy.SocketFile, Socket: &policy.Socket{Domain: "AF_UNIX", Type: socketType}}
		if !allows(p, action, subject) {
			return false
		}
	}
	return true
}

// portSet holds the verdict on each named port, and on all the others.
type portSet struct {
	named  map[int]bool
	others bool
}

func (p portSet) all() bool {
	for _, open := range p.named {
		if !open {
			return false
		}
	}
	return p.others
}

func (s *survey) openPorts(socketType string) portSet {
	set := portSet{named: map[int]bool{}}
	for _, port := range s.ports {
		set.others = s.allowsEveryHost(socketType, uint16(port))
		set.named[port] = set.others
	}
	return set
}

func (s *survey) allowsEveryHost(socketType string, port uint16) bool {
	for _, family := range [...]struct {
		domain string
		hosts  [3]string
	}{
		{"AF_INET", [...]string{"127.0.0.1", "0.0.0.0", "192.0.2.1"}},
		{"AF_INET6", [...]string{"::1", "::", "2001:db8::1"}},
	} {
		for _, host := range slices.Concat(family.hosts[:], s.moreHosts) {
			address := netip.AddrPortFrom(netip.MustParseAddr(host), port)
			if address.Addr().Is4() != (family.domain == "AF_INET") {
				continue
			}
			sockets := []policy.Socket{{Local: address}}
			if s.action == policy.Connect {
				sockets = []policy.Socket{{Remote: address}}
				for _, localHost := range family.hosts {
					for _, localPort := range s.localPorts {
						local := netip.AddrPortFrom(netip.MustParseAddr(localHost), uint16(localPort))
						sockets = append(sockets, policy.Socket{Local: local, Remote: address})
					}
				}
			}
			for _, socket := range sockets {
				socket.Domain, socket.Type = family.domain, socketType
				if !allows(s.policy, s.action, policy.Subject{Socket: &socket}) {
					return false
				}
			}
		}
	}
	return true
}
