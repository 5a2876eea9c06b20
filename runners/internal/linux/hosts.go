//go:build linux

package linux

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// answersLookups reports whether the broker is to stand between the program and the resolver.
func (p *Plan) answersLookups() bool { return p.policy.NamesHosts() || len(p.fixedHosts) > 0 }

func (p *Plan) dealsInNames() bool { return p.answersLookups() || p.observe != nil }

// hosts is [broker.Layer.Hosts]. config has the environment of whoever asked for the sandbox.
func (p *Plan) hosts(config gateway.Config) *broker.Hosts {
	if !p.dealsInNames() {
		return nil
	}
	config.Fixed, config.Resolve = p.fixedHosts, resolveRoutable
	return &broker.Hosts{Gateway: gateway.New(config), Fixed: p.fixedHosts, OnlyListens: !p.answersLookups()}
}

// resolveRoutable leaves out the IPv6 addresses that this machine has no route to. The program
// may not connect a UDP socket to them, which is how it would find that out, so it would try them first.
func resolveRoutable(ctx context.Context, network, name string) ([]netip.Addr, error) {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, network, name)
	return slices.DeleteFunc(addresses, func(address netip.Addr) bool {
		if address.Unmap().Is4() {
			return false
		}
		const anyPort = 9 // nothing is sent
		probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, anyPort)))
		if err == nil {
			probe.Close()
		}
		return errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EADDRNOTAVAIL) || errors.Is(err, unix.EAFNOSUPPORT)
	}), err
}
