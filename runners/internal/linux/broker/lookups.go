//go:build linux

package broker

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
)

// lookups takes the datagrams that the sandbox sends to port 53, wherever they were addressed.
type lookups struct {
	mutex sync.Mutex
	// servers are our sockets, by their loopback address. Each is made when first needed.
	servers map[netip.Addr]*net.UDPConn
	// clients says how to answer each of the sandbox's sockets. Anybody else is ignored.
	clients map[client]answerer
	closed  bool
}

// A client is the port that a lookup comes from, and the address of ours that it goes to.
type client struct {
	server netip.Addr
	port   uint16
}

// An answerer returns the reply to a DNS message, or nil.
type answerer func(ctx context.Context, query []byte) []byte

// answerLookups returns where the socket must send in order that the gateway answers it.
func (c *call) answerLookups(s *socket, to address, g *gateway.Gateway) (address, error) {
	asker := c.asker(g)
	ours, err := c.divertLookups(s, to, func(ctx context.Context, query []byte) []byte { return g.Answer(ctx, asker, query) })
	if err != nil && !errors.Is(err, errAnswered) {
		return nil, c.decline(Event{Action: policy.Connect, Operation: policy.Outbound}, unix.ENETUNREACH,
			"the broker cannot take lookups on the loopback interface: "+err.Error())
	}
	return ours, err
}

// overhearLookups is answerLookups for layers that only observe. Messages go unchanged to
// the resolver that the program chose.
func (c *call) overhearLookups(s *socket, to address, resolver netip.AddrPort) address {
	// The program's own Landlock rules would not bind what we send for it.
	if resolver.Port() != hosts.DNSPort || len(c.domain.rulesets) > 0 {
		return to
	}
	layers := c.domain.layers
	ours, err := c.divertLookups(s, to, func(ctx context.Context, query []byte) []byte {
		reply := gateway.Forward(ctx, resolver, query)
		for _, layer := range layers {
			if layer.Hosts != nil {
				layer.Hosts.Gateway.Overhear(reply)
			}
		}
		return reply
	})
	if err != nil {
		return to // the program matters more than its names
	}
	return ours
}

func (c *call) divertLookups(s *socket, to address, answer answerer) (address, error) {
	if err := c.confirm(); err != nil {
		return nil, err
	}
	// The kernel would choose the port only as it sends, which is too late to know it by.
	if s.describe().Local.Port() == 0 {
		_ = s.local.pass(unix.SYS_BIND, s.fd) // it fails if another thread came first
	}
	local, err := localAddress(s.fd)
	if err != nil {
		return nil, err
	}
	s.local = local
	loopback := to.loopback()
	port, err := c.lookups.expect(c.traffic, client{loopback.Unmap(), s.describe().Local.Port()}, answer)
	if err != nil {
		return nil, err
	}
	ours := netip.AddrPortFrom(loopback, port)
	c.standIns.put(s.fd, &standIn{asked: to, actual: ours, takesLookups: true})
	return internetAddress(ours), nil
}

// expect returns the port to which the client is to send.
func (l *lookups) expect(ctx context.Context, from client, answer answerer) (uint16, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.closed {
		return 0, net.ErrClosed
	}
	if l.servers == nil {
		l.servers, l.clients = map[netip.Addr]*net.UDPConn{}, map[client]answerer{}
	}
	if l.servers[from.server] == nil {
		server, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(from.server, 0)))
		if err != nil {
			return 0, err
		}
		l.servers[from.server] = server
		go l.serve(ctx, from.server, server)
	}
	l.clients[from] = answer
	return portOf(l.servers[from.server]), nil
}

func portOf(server *net.UDPConn) uint16 {
	return netip.MustParseAddrPort(server.LocalAddr().String()).Port()
}

// listensAt reports whether an address is ours. A socket that sends straight to it is treated
// as any other, or it could pass for the last one that had its port.
func (l *lookups) listensAt(remote netip.AddrPort) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, server := range l.servers {
		if (remote.Addr().IsLoopback() || remote.Addr().IsUnspecified()) && portOf(server) == remote.Port() {
			return true
		}
	}
	return false
}

func (l *lookups) serve(ctx context.Context, at netip.Addr, server *net.UDPConn) {
	const mostAtOnce, largestQuery = 256, 4096
	busy, buffer := make(chan struct{}, mostAtOnce), make([]byte, largestQuery)
	for {
		size, from, err := server.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		l.mutex.Lock()
		answer := l.clients[client{at, from.Port()}]
		l.mutex.Unlock()
		if answer == nil {
			continue
		}
		query := slices.Clone(buffer[:size])
		busy <- struct{}{}
		go func() {
			if reply := answer(ctx, query); reply != nil {
				_, _ = server.WriteToUDPAddrPort(reply, from) // the program asks again
			}
			<-busy
		}()
	}
}

func (l *lookups) close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.closed = true
	for _, server := range l.servers {
		server.Close()
	}
}
