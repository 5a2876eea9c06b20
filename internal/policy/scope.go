package policy

import (
	"net/netip"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A Scope tests an internet socket for a class of address that SBPL's "*" and "localhost"
// cannot name. Its value is the extension by which a profile for Linux writes it.
type Scope string

// The scopes. Each takes an IPv4-mapped address for the IPv4 address that it holds.
const (
	// LocalLoopback matches a socket that is bound to a loopback or a wildcard address.
	LocalLoopback Scope = "sandwitness.local.loopback"
	// RemoteMachine matches a peer at any address of this machine.
	RemoteMachine Scope = "sandwitness.remote.this-machine"
	// RemoteLinkLocal matches a peer at a link-local address, where clouds serve their credentials.
	RemoteLinkLocal Scope = "sandwitness.remote.link-local"
)

// Scopes returns them all.
func Scopes() []Scope { return []Scope{LocalLoopback, RemoteMachine, RemoteLinkLocal} }

// ScopeExamples returns addresses that a [Scope] tells from all that other filters do.
func ScopeExamples() []string { return []string{"169.254.0.1", "fe80::1", "::ffff:127.0.0.1"} }

// ec2Metadata is the one metadata address in common use that is not link-local.
var ec2Metadata = netip.AddrFrom16([16]byte{0xfd, 0, 0x0e, 0xc2, 14: 0x02, 15: 0x54})

func (f Scope) matches(s *Socket) bool {
	if s == nil || s.Domain != inetDomain && s.Domain != inet6Domain {
		return false
	}
	switch remote := hosts.Plain(s.Remote.Addr()); f {
	case LocalLoopback:
		return hosts.IsLocal(s.Local.Addr())
	case RemoteMachine:
		return s.RemoteIsThisMachine || hosts.IsLocal(remote)
	default:
		return remote.IsLinkLocalUnicast() || remote == ec2Metadata
	}
}

// TestsThisMachine reports whether a verdict on the action may turn on which addresses the machine has.
func (p *Policy) TestsThisMachine(action Action) bool {
	return slices.ContainsFunc(p.Reachable(action), func(rule *Rule) bool {
		return slices.ContainsFunc(Leaves(rule.Filter), func(leaf Leaf) bool {
			address, _ := leaf.Filter.(Address)
			scope, _ := leaf.Filter.(Scope)
			return address.Localhost || scope == RemoteMachine
		})
	})
}

// Tests reports whether a rule that can decide the action has the given filter as one of its leaves.
func Tests[F interface {
	Filter
	comparable
}](p *Policy, action Action, filter F) bool {
	return slices.ContainsFunc(p.Reachable(action), func(rule *Rule) bool {
		return slices.ContainsFunc(Leaves(rule.Filter), func(leaf Leaf) bool {
			found, ok := leaf.Filter.(F)
			return ok && found == filter
		})
	})
}
