package gateway

import (
	"context"
	"net"
	"net/netip"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// Forward sends a DNS datagram to a resolver as it is, and returns the reply or nil. It is for a
// program that is only being watched, and may look up anything.
func Forward(ctx context.Context, resolver netip.AddrPort, query []byte) []byte {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(resolver))
	if err != nil {
		return serverFailure(query)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(query); err != nil {
		return serverFailure(query)
	}
	const largestDatagram = 1 << 16
	reply := make([]byte, largestDatagram)
	size, err := conn.Read(reply)
	if err != nil {
		return serverFailure(query)
	}
	return reply[:size]
}

// serverFailure sends the program on to its next resolver without a wait, as the error would have.
func serverFailure(query []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(query) != nil {
		return nil
	}
	message.Response, message.RCode = true, dnsmessage.RCodeServerFailure
	reply, _ := message.Pack()
	return reply
}

// Overhear remembers the addresses in a resolver's reply under the name that was asked for,
// and not under its aliases, so that [Gateway.Names] gives what a host list would need.
func (g *Gateway) Overhear(reply []byte) {
	var message dnsmessage.Message
	if message.Unpack(reply) != nil || len(message.Questions) != 1 {
		return
	}
	name, err := hosts.Normalize(message.Questions[0].Name.String())
	if err != nil {
		return
	}
	for _, answer := range message.Answers {
		switch record := answer.Body.(type) {
		case *dnsmessage.AResource:
			g.answers.add(netip.AddrFrom4(record.A), name)
		case *dnsmessage.AAAAResource:
			g.answers.add(hosts.Plain(netip.AddrFrom16(record.AAAA)), name)
		}
	}
}
