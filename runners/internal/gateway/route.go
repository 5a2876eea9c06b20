package gateway

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A Route is an allowed connection that is yet to be made.
type Route struct {
	// Dial is where to connect. It differs from the program's address for a fixed name.
	Dial netip.AddrPort

	to      destination
	isProxy bool
}

// Governs reports whether a TCP connection to this address must go by Route and Relay: it leaves
// the machine, or goes to a proxy that the environment names.
func (g *Gateway) Governs(remote netip.AddrPort) bool {
	return !hosts.IsLocal(remote.Addr()) || g.IsProxy(remote)
}

// Route judges and records a TCP connection by the names that led to its address. A proxy that
// the environment names need not be listed, since Relay judges what is asked of it.
func (g *Gateway) Route(judge Judge, remote netip.AddrPort) (route Route, allowed bool) {
	to := destination{address: hosts.Plain(remote.Addr()), port: remote.Port()}
	if proxies := g.proxiesAt(remote); len(proxies) > 0 {
		allowed = !slices.ContainsFunc(proxies, func(proxy destination) bool {
			return !mayReachProxy(judge, Request{Remote: to.request().Remote, ToProxy: true, ProxyName: proxy.name})
		})
		return Route{Dial: remote, to: to, isProxy: true}, allowed
	}
	to = g.withName(judge, to)
	return Route{Dial: cmp.Or(g.listeners[to.address], remote), to: to}, decide(judge, to.request())
}

// Names returns the names that led to an address, the latest first.
func (g *Gateway) Names(address netip.Addr) []string {
	address = hosts.Plain(address)
	return append(g.answers.names(address), g.hostsFile.current().names[address]...)
}

// AnsweredNames is [Gateway.Names] without those that only the hosts file gives.
func (g *Gateway) AnsweredNames(address netip.Addr) []string {
	return g.answers.names(hosts.Plain(address))
}

// withName picks the name by which an address is judged: one that is allowed, or else the latest.
func (g *Gateway) withName(judge Judge, to destination) destination {
	names := g.Names(to.address)
	for _, to.name = range names {
		if judge.Allows(to.request()) {
			return to
		}
	}
	if len(names) > 0 {
		to.name = names[0]
	}
	return to
}

// IsProxy reports whether an address is that of a proxy that the environment names.
func (g *Gateway) IsProxy(remote netip.AddrPort) bool { return len(g.proxiesAt(remote)) > 0 }

func (g *Gateway) proxiesAt(remote netip.AddrPort) (found []destination) {
	address := hosts.Plain(remote.Addr())
	// A proxy on this machine may well listen on every loopback address.
	same := func(other netip.Addr) bool {
		return other == address || hosts.IsLocal(other) && hosts.IsLocal(address)
	}
	isThere := func(proxy destination) bool {
		switch {
		case proxy.port != remote.Port():
			return false
		case proxy.name == "":
			return same(proxy.address)
		case proxy.name == "localhost":
			return hosts.IsLocal(address)
		}
		return slices.Contains(g.answers.names(address), proxy.name) ||
			slices.ContainsFunc(g.hostsFile.current().addresses[proxy.name], same) ||
			g.config.LooksUpProxies && slices.ContainsFunc(g.proxyAddresses[proxy.name](), same)
	}
	for _, proxy := range g.proxies {
		if isThere(proxy) {
			found = append(found, proxy)
		}
	}
	return found
}

// lookUpProxy finds where a proxy is, since a program may know that without asking us.
func (g *Gateway) lookUpProxy(name string) (addresses []netip.Addr) {
	for _, network := range []string{"ip4", "ip6"} {
		found, _ := g.addressesOf(context.Background(), network, name) // Then only the program's own lookups tell.
		for _, address := range found {
			addresses = append(addresses, hosts.Plain(address))
		}
	}
	return addresses
}

func proxiesIn(env []string) (proxies []destination) {
	for _, entry := range env {
		if _, value, _ := strings.Cut(entry, "="); hosts.NamesProxy(entry) {
			if _, proxy, err := parseProxy(value); err == nil {
				proxies = append(proxies, proxy)
			}
		}
	}
	return proxies
}

// parseProxy reads the value of a proxy variable, in which the scheme is optional.
func parseProxy(value string) (*url.URL, destination, error) {
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	address, err := url.Parse(value)
	if err != nil {
		return nil, destination{}, err
	}
	const socksPort = 1080
	proxy, err := parseAuthority(address.Host, cmp.Or(portOf(address.Scheme), socksPort))
	return address, proxy, err
}
