package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

const (
	lookupTimeout = 15 * time.Second
	// mostLookups bounds the lookups that wait for a resolver at once.
	mostLookups = 256
	// mostAddresses keeps an answer within the 512 bytes that every DNS client takes.
	mostAddresses = 8
)

var errNoSuchName = errors.New("no such host")

// mayLookUp judges a name. It leaves out of the log what the resolver library asks of its own
// accord, since the user could not act on it.
func (g *Gateway) mayLookUp(judge Judge, name string) bool {
	request := Request{Lookup: true, Host: name}
	switch {
	case name == "localhost":
		return true
	case slices.ContainsFunc(g.proxies, func(proxy destination) bool { return proxy.name == name }):
		request.ToProxy = true
		return mayReachProxy(judge, request)
	}
	allowed := judge.Allows(request)
	if allowed || !strings.HasSuffix(name, ".arpa") && !g.isExpansion(name) {
		judge.Record(request, allowed)
	}
	return allowed
}

// isExpansion reports whether a name looks like a whole name with a search domain appended.
func (g *Gateway) isExpansion(name string) bool {
	return slices.ContainsFunc(g.searchDomains(), func(domain string) bool {
		start, found := strings.CutSuffix(name, "."+domain)
		return found && strings.Contains(start, ".")
	})
}

// find returns the "ip4" or "ip6" addresses of a name that may be looked up, and remembers them.
func (g *Gateway) find(ctx context.Context, judge Judge, network, name string) ([]netip.Addr, error) {
	found, err := g.addressesOf(ctx, network, name)
	var addresses []netip.Addr
	for _, address := range found {
		address = hosts.Plain(address)
		if !address.IsValid() || address.Is4() != (network == "ip4") || len(addresses) == mostAddresses {
			continue
		}
		// A connection to loopback is not the list's to judge, so such an address is judged now.
		if hosts.IsLocal(address) && name != "localhost" {
			request := Request{Lookup: true, Host: name, Remote: netip.AddrPortFrom(address, 0)}
			request.ToProxy = slices.ContainsFunc(g.proxies, func(proxy destination) bool { return proxy.name == name })
			if !judge.Allows(request) {
				judge.Record(request, false)
				continue
			}
		}
		g.answers.add(address, name)
		addresses = append(addresses, address)
	}
	return addresses, err
}

// addressesOf may return addresses of the other family too.
func (g *Gateway) addressesOf(ctx context.Context, network, name string) ([]netip.Addr, error) {
	if address, isFixed := g.madeUp[name]; isFixed {
		return []netip.Addr{address}, nil
	}
	if name == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if addresses := g.hostsFile.current().addresses[name]; addresses != nil {
		return addresses, nil
	}
	select {
	case g.resolving <- struct{}{}:
		defer func() { <-g.resolving }()
	default:
		return nil, errors.New("too many lookups at once")
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// The final dot keeps our own resolver library from trying search domains.
	addresses, err := g.config.Resolve(ctx, network, name+".")
	if !isNotFound(err) {
		return addresses, err
	}
	// Go does not tell a missing name from a missing type of record. Programs do: musl gives up
	// on the name when one family says that it is missing, and stops searching when none does.
	otherNetwork := "ip4"
	if network == "ip4" {
		otherNetwork = "ip6"
	}
	if _, err := g.config.Resolve(ctx, otherNetwork, name+"."); isNotFound(err) {
		return nil, errNoSuchName
	}
	return nil, nil
}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[*net.DNSError](err)
	return ok && failure.IsNotFound
}
