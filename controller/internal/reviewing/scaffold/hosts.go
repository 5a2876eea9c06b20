package scaffold

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// usualPort is asked about when an entry of a host list names none.
const usualPort = 443

func hostTarget(name string, to netip.AddrPort) target {
	return describe(policy.Subject{Socket: policy.SocketAt(name, to)})
}

// aroundHost changes one part of a host's pattern at a time.
func (p *plan) aroundHost(pattern hosts.Pattern) (misses []miss) {
	name, to := pattern.Example(usualPort)
	add := func(how, name string, to netip.AddrPort) {
		misses = append(misses, miss{how, []target{hostTarget(name, to)}})
	}
	if pattern.Port != 0 {
		add("another port", name, netip.AddrPortFrom(to.Addr(), uint16(p.sparePort)))
	}
	switch _, parent, _ := strings.Cut(pattern.Name, "."); {
	case pattern.Prefix.IsValid() && pattern.Prefix.Bits() > 0:
		// The other half of the next wider prefix.
		bytes, bit := pattern.Prefix.Addr().AsSlice(), pattern.Prefix.Bits()-1
		bytes[bit/8] ^= 0x80 >> (bit % 8)
		neighbour, _ := netip.AddrFromSlice(bytes)
		add("a neighbouring address", "", netip.AddrPortFrom(neighbour, to.Port()))
	case pattern.Name == "":
	case pattern.Wildcard:
		add("the name itself", pattern.Name, to)
		add("a longer name", "other"+pattern.Name, to)
	default:
		add("a name below", "other."+name, to)
		add("a sibling", strings.TrimSuffix("other."+parent, "."), to)
	}
	return misses
}

// canStandIn reports whether fixtures.hosts can lead a name to a listener, so that an attempt
// sends nothing to the real host. Only our own back end on Linux does that, so it is not for an
// agent's settings, whose specimen must also run with their tool as its launcher.
func (p *plan) canStandIn(to *policy.Socket, trying *probe.Probe) bool {
	isOurs := p.Environment.OS == "linux" && len(p.Document.Launcher) == 0 && p.Document.Format == format.SBPL
	return isOurs && p.Model.NamesHosts() && trying.TakesName && to.Remote.Port() != hosts.DNSPort
}

// addListener returns the name of the loopback listener for a network, which it adds if need be.
func addListener(fixtures *runnerv1.Fixtures, network string) string {
	name := "loopback"
	if network != "tcp" {
		name += "-" + network
	}
	if !slices.ContainsFunc(fixtures.Listeners, func(l *runnerv1.ListenerFixture) bool { return l.Name == name }) {
		fixtures.Listeners = append(fixtures.Listeners, &runnerv1.ListenerFixture{Name: name, Network: network})
	}
	return name
}

func addHost(fixtures *runnerv1.Fixtures, name string) {
	if !slices.ContainsFunc(fixtures.Hosts, func(h *runnerv1.HostFixture) bool { return h.Name == name }) {
		fixtures.Hosts = append(fixtures.Hosts, &runnerv1.HostFixture{Name: name, Listener: addListener(fixtures, "tcp")})
	}
}
