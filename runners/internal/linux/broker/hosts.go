//go:build linux

package broker

import (
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// Under a host list, a gateway answers the program's lookups (lookups.go) and relays its
// TCP connections (relay.go). Both take place on the loopback interface, which the program
// is kept from noticing (standins.go). This file decides what goes that way.

// Hosts is the part of a layer that deals in host names.
type Hosts struct {
	Gateway *gateway.Gateway
	// Fixed are the names that reach no resolver.
	Fixed map[string]netip.AddrPort
	// OnlyListens is set for a layer that is being learned. Its gateway is told the
	// resolver's answers, and has no say.
	OnlyListens bool
}

func (l *Layer) hasGateway() bool { return l.Hosts != nil && !l.Hosts.OnlyListens }

func (c *call) dealsInNames() bool {
	return slices.ContainsFunc(c.layers, func(l layerBinding) bool { return l.Hosts != nil })
}

func (c *call) underHostList() bool {
	return slices.ContainsFunc(c.layers, func(l layerBinding) bool { return l.Policy.NamesHosts() })
}

// gatewayFor returns the innermost gateway that has a say in an address, or nil. One that knows
// the address for a proxy comes first, or an inner list could have it relayed as a plain server.
func (c *call) gatewayFor(remote netip.AddrPort) (innermost *gateway.Gateway) {
	for _, layer := range slices.Backward(c.layers) {
		switch {
		case !layer.hasGateway():
		case remote.Port() == hosts.DNSPort || layer.Hosts.Gateway.IsProxy(remote):
			return layer.Hosts.Gateway
		case innermost == nil && layer.Hosts.Gateway.Governs(remote):
			innermost = layer.Hosts.Gateway
		}
	}
	return innermost
}

// connectByName is connect for a TCP socket that a gateway has a say in.
func (c *call) connectByName(s *socket, to address, remote netip.AddrPort, g *gateway.Gateway) error {
	if err := c.keepDomain(s); err != nil {
		return err
	}
	if begun, err := c.resumeConnect(s, to); begun {
		return err
	}
	if remote.Port() == hosts.DNSPort {
		return c.relayLookups(s, to, g, c.asker(g))
	}
	subject, err := c.connecting(s, remote)
	if err != nil {
		return err
	}
	err = c.inEachLayer(func(layer *layerBinding) error {
		if layer.Hosts != nil {
			return nil // the gateway asks it, with the name
		}
		return c.judgeIn(layer, subject, policy.Connect)
	})
	if err != nil {
		return err
	}
	asker := c.asker(g)
	asker.layers = slices.DeleteFunc(asker.layers, func(l layerBinding) bool { return l.Hosts == nil })
	route, allowed := g.Route(asker, remote)
	if !allowed {
		return unix.EPERM
	}
	return c.relayTo(s, to, g, asker, route)
}

// destinationByName is destination for the internet traffic that is not relayed.
func (c *call) destinationByName(s *socket, to address, subject policy.Subject) (address, error) {
	remote := subject.Socket.Remote
	isLookup := s.kind == unix.SOCK_DGRAM && (remote.Port() == hosts.DNSPort || c.lookups.listensAt(remote))
	if g := c.gatewayFor(netip.AddrPortFrom(remote.Addr(), hosts.DNSPort)); g != nil && isLookup {
		return c.answerLookups(s, to, g)
	}
	if err := c.refuseNeighbourLookup(subject); err != nil {
		return nil, err
	}
	if c.isSortingAddresses(s, subject) {
		return nil, c.refuseQuietly(subject, unix.EPERM, policy.WhyDatagramsNeedAddresses)
	}
	if err := c.judge(subject, policy.Connect); err != nil || !isLookup {
		return to, err
	}
	return c.overhearLookups(s, to, remote), nil
}

// isSortingAddresses reports whether a refused call may be getaddrinfo's, which connects a UDP
// socket to each answer to learn its route (RFC 6724), sends nothing, and does without.
func (c *call) isSortingAddresses(s *socket, subject policy.Subject) bool {
	if s.kind != unix.SOCK_DGRAM || c.notice.Number != unix.SYS_CONNECT || c.allows(subject, policy.Connect) {
		return false
	}
	g := c.gatewayFor(subject.Socket.Remote)
	return g != nil && len(g.Names(subject.Socket.Remote.Addr())) > 0
}

// refuseQuietly refuses what ordinary programs try as a matter of course, and get over.
func (c *call) refuseQuietly(subject policy.Subject, errno unix.Errno, reason string) error {
	for _, layer := range c.layers {
		if layer.LogsQuietDenials {
			c.log(layer.Layer, Event{Action: policy.Connect, Operation: policy.Outbound, Subject: subject, Stricter: true, Quiet: true, Message: reason})
		}
	}
	return errno
}

// withOverheardName adds to an event the name that led to its address, for a layer that is being learned.
func (l *Layer) withOverheardName(event Event) Event {
	if socket := event.Subject.Socket; l.Hosts != nil && l.Hosts.OnlyListens && event.Action == policy.Connect && socket != nil {
		names := l.Hosts.Gateway.Names(socket.Remote.Addr())
		if !socket.GoesElsewhere() {
			// The hosts file always names the loopback, and the program reads that with no help from a list.
			names = l.Hosts.Gateway.AnsweredNames(socket.Remote.Addr())
		}
		if len(names) > 0 {
			named := *socket
			named.Host = names[0]
			event.Subject.Socket = &named
		}
	}
	return event
}

// An asker is the process that made a socket, as a [gateway.Judge]. It outlives the call.
type asker struct {
	gateway *gateway.Gateway
	layers  []layerBinding
	pid     int
	program string
}

func (c *call) asker(g *gateway.Gateway) *asker {
	pid := c.callerPID()
	return &asker{gateway: g, layers: slices.Clone(c.layers), pid: pid, program: procfs.Name(pid)}
}

// Allows implements [gateway.Judge].
func (a *asker) Allows(r gateway.Request) bool {
	return !slices.ContainsFunc(a.layers, func(l layerBinding) bool { return a.decide(l.Layer, r).Verdict != policy.Allow })
}

// Record implements [gateway.Judge]. A denial is logged by the outermost layer that made it.
func (a *asker) Record(r gateway.Request, allowed bool) {
	socket := policy.SocketTo(r.Host, 0)
	if socket.Remote = r.Remote; r.Remote.Addr().Is6() {
		socket.Domain = "AF_INET6"
	}
	for _, layer := range a.layers {
		event := eventOf(policy.Connect, policy.Subject{Socket: socket}, a.decide(layer.Layer, r))
		event.PID, event.Program = a.pid, a.program
		event.Unchecked, event.ToProxy = r.Fault != "", r.ToProxy && layer.sharesProxies(a.gateway)
		// An allowed lookup is not an access: the connection that follows is.
		if event.Allowed == allowed && layer.wants(event) && (!allowed || !r.Lookup) {
			layer.Log(event)
		}
		if !event.Allowed {
			return
		}
	}
}

// anyResolver stands for the machine's resolver, wherever that is.
var anyResolver = policy.Socket{Domain: "AF_INET", Type: "SOCK_DGRAM", Remote: netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, 1}), hosts.DNSPort)}

func (a *asker) decide(l *Layer, r gateway.Request) policy.Decision {
	r.ToProxy = r.ToProxy && l.sharesProxies(a.gateway)
	if r.Lookup && !l.Policy.NamesHosts() && l.Watched[policy.Connect] && !l.isFixed(r.Host) {
		// We ask the resolver for the program, so an inner list must not get it more than this layer allows.
		return l.Policy.Judge(policy.Connect, &policy.Subject{Socket: &anyResolver})
	}
	return r.Ask(l.Policy)
}

func (l *Layer) sharesProxies(g *gateway.Gateway) bool {
	return l.hasGateway() && l.Hosts.Gateway.HasProxiesOf(g)
}

func (l *Layer) isFixed(name string) bool {
	return l.Hosts != nil && l.Hosts.Fixed[name].IsValid()
}
