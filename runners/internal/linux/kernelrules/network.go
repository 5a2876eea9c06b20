//go:build linux

package kernelrules

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

const (
	connecting = landlock.ConnectTCP | landlock.ConnectUDP
	binding    = landlock.BindTCP | landlock.BindUDP
)

// A network is kernel mode's plan for sockets, while it is made. It works with
// little: Landlock knows ports and no hosts, and a filter sees a socket's type only
// when it is made. So a kind of socket whose addresses cannot be checked is refused.
type network struct {
	*Rules
	// refused names the kinds of socket that cannot be made.
	refused       []string
	refusesListen bool
}

func (f *Rules) planNetwork() {
	if f.limits(policy.SystemSocket) {
		f.answerSystemSocket(refuse)
		f.stricter("sockets other than internet and unix ones are all refused", policy.SystemSocket)
	}
	n := &network{Rules: f}
	n.planListen()
	n.planBind()
	n.planConnect()
	if len(n.refused) > 0 {
		reason := "these sockets cannot be made, as this kernel cannot check their addresses: " + strings.Join(n.refused, ", ")
		f.Stricter = f.withGap(f.Stricter, reason, []policy.Action{policy.OpenSocket})
	}
}

func (f *Rules) answerSystemSocket(result seccomp.Result) {
	for _, c := range callsOf(calls.Socket) {
		f.Filter.Add(c.Number, result,
			seccomp.Is(0, unix.AF_INET).Not(), seccomp.Is(0, unix.AF_INET6).Not(), seccomp.Is(0, unix.AF_UNIX).Not())
	}
}

func (n *network) planListen() {
	switch {
	case n.limits(policy.Listen):
		n.stricter("Landlock does not check listen, so it is refused on every address", policy.Listen)
	case n.limits(policy.Bind) && !surveyAddresses(n.policy, policy.Bind).allowsEveryHost("SOCK_STREAM", 0):
		n.stricter("listen gives an unbound socket a port that Landlock does not check, so it is refused on every address", policy.Listen)
	default:
		return
	}
	n.answer(refuse, calls.Listen)
	n.refusesListen = true
}

func (n *network) planBind() {
	switch n.coverage[policy.Bind] {
	case policy.Never:
		n.answer(refuse, calls.Bind)
	case policy.Mixed:
		s := surveyAddresses(n.policy, policy.Bind)
		n.planUnixBind(s)
		n.planTCP(s, landlock.BindTCP)
		n.planUDP(s, landlock.BindUDP)
		if n.ports&landlock.BindUDP != 0 && !s.allowsEveryHost("SOCK_DGRAM", 0) {
			n.stricter("a UDP socket must be bound before it sends, as Landlock takes that for binding any port", policy.Connect)
		}
	}
}

func (n *network) planConnect() {
	if !n.limits(policy.Connect) {
		return
	}
	s := surveyAddresses(n.policy, policy.Connect)
	if n.coverage[policy.Connect] == policy.Never {
		// A datagram carries its own address, in memory that a filter cannot read.
		n.answer(refuse, calls.Connect)
		n.refuseUnixDatagrams(policy.Connect)
	} else {
		n.planUnixConnect(s)
		n.planTCP(s, landlock.ConnectTCP)
	}
	n.planUDP(s, landlock.ConnectUDP)
}

func (n *network) planTCP(s *survey, access landlock.NetAccess) {
	if open := s.openPorts("SOCK_STREAM"); !open.all() && !n.limitPorts(s.action, open, access) {
		n.refuseInternet(s.action, "TCP", ofType(unix.SOCK_STREAM))
	}
}

func (n *network) planUDP(s *survey, access landlock.NetAccess) {
	open := s.openPorts("SOCK_DGRAM")
	if open.all() {
		return
	}
	if !n.limitPorts(s.action, open, access) {
		n.refuseInternet(s.action, "UDP", ofType(unix.SOCK_DGRAM))
	}
	// A policy takes every internet datagram for UDP, and Landlock does not.
	n.refuseInternet(s.action, "ping, UDP-Lite", ofType(unix.SOCK_DGRAM), seccomp.Is(2, 0).Not(), seccomp.Is(2, unix.IPPROTO_UDP).Not())
}

// limitPorts has Landlock keep to the open ports, and reports whether it can.
func (n *network) limitPorts(action policy.Action, open portSet, access landlock.NetAccess) bool {
	if n.abi.SupportedPorts(access) == 0 {
		return false
	}
	n.ports |= access
	for port, isOpen := range open.named {
		if isOpen {
			n.openPorts[port] |= access
		}
	}
	// Landlock has no ranges, so to close one port takes a rule for each of the others.
	for port := 0; open.others && port <= math.MaxUint16; port++ {
		if _, named := open.named[port]; !named {
			n.openPorts[port] |= access
		}
	}
	n.stricter("Landlock knows ports and not hosts, so a port is open only if every host is allowed", action)
	return true
}

func ofType(socketType uint32) seccomp.Test { return seccomp.Masked(1, socketTypeMask, socketType) }

func (n *network) refuseInternet(action policy.Action, name string, tests ...seccomp.Test) {
	for _, domain := range [...]uint32{unix.AF_INET, unix.AF_INET6} {
		n.refuseSockets(action, name, append([]seccomp.Test{seccomp.Is(0, domain)}, tests...)...)
	}
}

func (n *network) refuseSockets(action policy.Action, name string, tests ...seccomp.Test) {
	n.Filter.Add(unix.SYS_SOCKET, refuse, tests...)
	if !slices.Contains(n.refused, name) {
		n.refused = append(n.refused, name)
	}
	n.stricter("a kind of socket is refused whole where this kernel cannot check its addresses", action)
}

// backstopAddresses has Landlock refuse the sandbox every address that it can check.
// The broker, which is outside, makes each call that names one. What is left to the
// sandbox needs no right: sending on a socket that is connected.
func (f *Rules) backstopAddresses() {
	if f.limits(policy.Connect) {
		f.ports |= f.abi.SupportedPorts(connecting)
		f.files |= f.abi.Supported(landlock.ResolveUnix)
		if f.abi.HasScope(landlock.AbstractSockets) {
			f.scopes |= landlock.AbstractSockets
		}
	}
	if f.limits(policy.Bind) {
		f.ports |= f.abi.SupportedPorts(binding)
		// The kernel binds a UDP socket when it first sends, which no policy judges.
		if f.ports&landlock.BindUDP != 0 {
			f.openPorts[0] |= landlock.BindUDP
		}
	}
}

// interfaceChanges are the requests of ioctl by which root changes interfaces, routes and neighbours.
var interfaceChanges = [...]uint32{
	unix.SIOCADDRT, unix.SIOCDELRT, unix.SIOCSIFFLAGS, unix.SIOCSIFADDR, unix.SIOCDIFADDR, unix.SIOCSIFDSTADDR, unix.SIOCSIFBRDADDR,
	unix.SIOCSIFNETMASK, unix.SIOCSIFMTU, unix.SIOCSIFNAME, unix.SIOCSIFHWADDR, unix.SIOCSIFTXQLEN, unix.SIOCSARP, unix.SIOCDARP,
	unix.SIOCBRADDBR, unix.SIOCBRDELBR, unix.SIOCBRADDIF, unix.SIOCBRDELIF,
}

// guardSockets shows the broker the sockets that it must know of, and keeps the program from undoing what it sets on them.
func (f *Rules) guardSockets(privileged bool) {
	refuseOption := func(level, name uint32, reason string) {
		f.Filter.Add(unix.SYS_SETSOCKOPT, refuse.Because("setsockopt", reason), seccomp.Is(1, level), seccomp.Is(2, name))
	}
	if policy.Tests(f.policy, policy.Connect, policy.Own{}) {
		// A socket's file must not be swapped before the broker has seen it.
		f.answer(trap, calls.Bind, calls.Listen, calls.Rename, calls.Link, calls.Symlink, calls.Unlink)
		const reason = "the broker uses the lowest time to live to keep a connection to the sandbox's own server"
		refuseOption(unix.SOL_IP, unix.IP_MINTTL, reason)
		refuseOption(unix.SOL_IPV6, unix.IPV6_MINHOPCOUNT, reason)
	}
	if !privileged {
		return
	}
	if f.coverage[policy.Bind] == policy.Mixed || f.coverage[policy.Listen] == policy.Mixed {
		const reason = "root could take a server off the loopback interface that it is held to"
		refuseOption(unix.SOL_SOCKET, unix.SO_BINDTODEVICE, reason)
		refuseOption(unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, reason)
	}
	if f.limits(policy.SystemSocket) && f.limits(policy.Connect) {
		f.answerIoctl(refuse.Because("ioctl", "a change to an interface or a route would change what addresses mean"), interfaceChanges[:]...)
	}
}
