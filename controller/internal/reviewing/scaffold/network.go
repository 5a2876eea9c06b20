package scaffold

import (
	"net"
	"strconv"

	"github.com/sandwitness/sandwitness/internal/policy"
)

const (
	loopback = "127.0.0.1"
	// otherHost is reserved for documentation. It is only ever asked about.
	otherHost = "192.0.2.1"
	// freePort binds whichever loopback port is free.
	freePort = loopback + ":0"
)

// An end is one end of an internet socket.
type end struct {
	// side is "remote" or "local", and protocol "tcp" or "udp".
	side, protocol, host string
	port                 int
}

func (e end) target() target {
	return target{e.side + "_" + e.protocol, net.JoinHostPort(e.host, strconv.Itoa(e.port))}
}

// listenerAddress stands for the address of a loopback listener.
func (p *plan) listenerAddress() string { return end{host: loopback, port: p.sparePort}.target().value }

// unnamedPort is one that no rule singles out, and that an attempt can use on loopback.
func (p *plan) unnamedPort(side string) int {
	if side == "local" {
		return 0
	}
	return p.sparePort
}

// endOf returns an end that a filter matches.
func (p *plan) endOf(f policy.Address) end {
	e := end{"local", "tcp", loopback, f.Port}
	if f.Remote {
		e.side = "remote"
	}
	if f.Protocol == "udp" {
		e.protocol = "udp"
	}
	if f.Family == 6 {
		e.host = "::1"
	}
	if f.Port < 0 {
		e.port = p.unnamedPort(e.side)
	}
	return e
}

// aroundAddress changes one part of an address at a time.
func (p *plan) aroundAddress(f policy.Address) []miss {
	own := p.endOf(f)
	port, host, protocol, family := own, own, own, own
	port.port = p.unnamedPort(own.side)
	host.host, family.host = otherHost, "::1"
	if f.Family == 6 {
		host.host, family.host = "2001:db8::1", loopback
	}
	protocol.protocol = map[string]string{"tcp": "udp", "udp": "tcp"}[own.protocol]

	// Another rule may allow the nearest end, and not the rest of what the filter matches.
	variants := func(e end) []target {
		ends := []end{e}
		if !f.Localhost {
			ends = append(ends, end{e.side, e.protocol, host.host, e.port})
		}
		var targets []target
		for _, e := range ends {
			if targets = append(targets, e.target()); f.Protocol == "ip" {
				targets = append(targets, end{e.side, "udp", e.host, e.port}.target())
			}
		}
		return targets
	}
	return []miss{
		{"another port", variants(port)},
		{"another host", variants(host)},
		{"another protocol", variants(protocol)},
		{"another address family", variants(family)[:min(f.Family, 1)]},
	}
}
