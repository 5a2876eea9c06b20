//go:build linux

package floor

import (
	"math"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// planNetwork works with little: Landlock knows TCP ports and no hosts, and a
// filter sees a socket's type only when it is made. So a kind of socket whose
// addresses would have to be told apart cannot be made at all.
func (f *Floor) planNetwork() {
	if f.limits(policy.SystemSocket) {
		f.answerSystemSocket(refuse)
		f.stricter("sockets other than internet and unix ones are all refused", policy.SystemSocket)
	}
	if f.limits(policy.Listen) {
		f.answer(refuse, calls.Listen)
		f.stricter("Landlock does not check listen, so it is refused on every address", policy.Listen)
	} else if f.limits(policy.Bind) && !surveyAddresses(f.policy, policy.Bind).allowsEveryHost("SOCK_STREAM", 0) {
		f.answer(refuse, calls.Listen)
		f.stricter("listen gives an unbound socket a port that Landlock does not check, so it is refused on every address", policy.Listen)
	}
	f.planAddresses(policy.Connect, calls.Connect, landlock.ConnectTCP)
	f.planAddresses(policy.Bind, calls.Bind, landlock.BindTCP)
}

func (f *Floor) answerSystemSocket(result seccomp.Result) {
	each(func(c calls.Call) {
		f.Filter.Add(c.Number, result,
			seccomp.Is(0, unix.AF_INET).Not(), seccomp.Is(0, unix.AF_INET6).Not(), seccomp.Is(0, unix.AF_UNIX).Not())
	}, calls.Socket)
}

func (f *Floor) planAddresses(action policy.Action, kind calls.Kind, access landlock.NetAccess) {
	if !f.limits(action) {
		return
	}
	survey := surveyAddresses(f.policy, action)
	refuseSockets := func(what string, tests ...seccomp.Test) {
		f.Filter.Add(unix.SYS_SOCKET, refuse, tests...)
		f.Stricter = f.withGap(f.Stricter, what+" cannot be made, as the kernel cannot check its addresses", []policy.Action{policy.OpenSocket})
		f.stricter("the kernel can allow only a TCP port on every host, or a whole kind of socket", action)
	}
	ofType := func(socketType uint32) seccomp.Test { return seccomp.Masked(1, socketTypeMask, socketType) }
	never := f.coverage[action] == policy.Never
	if never {
		f.answer(refuse, kind)
		if action == policy.Bind {
			return
		}
	}

	// A datagram carries its own address, in memory that a filter cannot read.
	if !survey.allowsUnix() {
		isUnix := seccomp.Is(0, unix.AF_UNIX)
		connectionless := []seccomp.Test{isUnix, ofType(unix.SOCK_STREAM).Not(), ofType(unix.SOCK_SEQPACKET).Not()}
		f.Filter.Add(unix.SYS_SOCKETPAIR, refuse, connectionless...)
		if never {
			refuseSockets("a datagram socket", connectionless...)
		} else {
			refuseSockets("a unix socket", isUnix)
			f.files |= socketFiles(action)
			f.revoke(socketFiles(action))
		}
	}
	udp, tcp := survey.openPorts("SOCK_DGRAM"), survey.openPorts("SOCK_STREAM")
	for _, domain := range [...]uint32{unix.AF_INET, unix.AF_INET6} {
		if !udp.all() {
			refuseSockets("a UDP socket", seccomp.Is(0, domain), ofType(unix.SOCK_DGRAM))
		}
		if !never && !tcp.all() && f.abi < landlock.HasTCP {
			refuseSockets("before Linux 6.7, a TCP socket", seccomp.Is(0, domain), ofType(unix.SOCK_STREAM))
		}
	}
	if never || tcp.all() || f.abi < landlock.HasTCP {
		return
	}
	f.ports |= access
	f.stricter("Landlock knows ports and not hosts, so a port is open only if every host is allowed", action)
	for port := range math.MaxUint16 + 1 {
		if tcp.has(port) {
			f.openPorts = append(f.openPorts, portGrant{uint16(port), access})
		}
	}
}

// socketFiles is the right that keeps one end of a socket pair from being bound
// to a path, when no other unix socket can be made.
func socketFiles(action policy.Action) landlock.Access {
	if action == policy.Bind {
		return landlock.MakeSocket
	}
	return 0
}

func (f *Floor) revoke(access landlock.Access) {
	for name, g := range f.grants {
		f.grants[name] = grant{g.access &^ access, g.vnode}
	}
}

// A survey decides an action for every address by trying one of each class that
// the policy's filters can tell apart.
type survey struct {
	policy *policy.Policy
	action policy.Action
	// ports are those that the filters name, and last one that they do not.
	ports, localPorts []int
	namesPaths        bool
}

func surveyAddresses(p *policy.Policy, action policy.Action) *survey {
	s := &survey{policy: p, action: action}
	for _, rule := range p.Reachable(action) {
		s.note(rule.Filter)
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
	case policy.All:
		for _, part := range filter {
			s.note(part)
		}
	case policy.Any:
		s.note(policy.All(filter))
	case policy.Not:
		s.note(filter.Filter)
	case policy.UnixSocket:
		s.note(filter.Path)
	case policy.Text, *policy.Regex, policy.VnodeIs, policy.SocketIs:
		s.namesPaths = true
	case policy.Address:
		if filter.Port >= 0 && !slices.Contains(s.ports, filter.Port) {
			s.ports = append(s.ports, filter.Port)
		}
		if filter.Port >= 0 && !filter.Remote {
			s.localPorts = append(s.localPorts, filter.Port)
		}
	}
}

func (s *survey) allows(subject policy.Subject) bool {
	return s.policy.Judge(s.action, &subject).Verdict == policy.Allow
}

func (s *survey) allowsUnix() bool {
	socket := &policy.Socket{Domain: "AF_UNIX", Type: "SOCK_STREAM"}
	return !s.namesPaths && s.allows(policy.Subject{Path: "/socket", Vnode: policy.SocketFile, Socket: socket})
}

// portSet holds the verdict on each named port, and on all the others.
type portSet struct {
	named  map[int]bool
	others bool
}

func (p portSet) has(port int) bool {
	if open, named := p.named[port]; named {
		return open
	}
	return p.others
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
		for _, host := range family.hosts {
			address := netip.AddrPortFrom(netip.MustParseAddr(host), port)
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
				if !s.allows(policy.Subject{Socket: &socket}) {
					return false
				}
			}
		}
	}
	return true
}
