// Package gateway holds a confined program to a list of hosts. It answers the program's name
// lookups, remembers which names led to which addresses, and relays its connections after
// checking which name they ask for. It never decrypts.
//
// On Linux the broker hands it the program's lookups and connections: see Answer, ServeLookups,
// Route and Relay. On macOS the program is sent to it by proxy variables: see Listen.
package gateway

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
)

// Config is what a Gateway needs to know of its surroundings.
type Config struct {
	// Fixed leads each normalized name to a listener, whatever port the program asks for. The
	// name is given a made-up public address, and never reaches a resolver.
	Fixed map[string]netip.AddrPort
	// Env is the user's environment, in which http_proxy and its like are sought. A host list
	// lets the program reach those proxies, so a confined process's Env must open no list but its
	// own: see [Gateway.HasProxiesOf].
	Env []string
	// LooksUpProxies lets the gateway look up a proxy's name unasked, when its port is first
	// used. It must not be set if Env comes from a confined process.
	LooksUpProxies bool
	// Resolve finds the "ip4" or "ip6" addresses of a name that ends in a dot. Nil means the
	// system's resolver.
	Resolve func(ctx context.Context, network, name string) ([]netip.Addr, error)
}

// A Gateway serves one tree of processes. Its methods may be called at the same time.
type Gateway struct {
	config  Config
	proxies []destination
	// proxyAddresses looks up each proxy's name once.
	proxyAddresses map[string]func() []netip.Addr
	// madeUp has the address of each fixed name, and listeners the way back.
	madeUp    map[string]netip.Addr
	listeners map[netip.Addr]netip.AddrPort
	answers   nameTable
	hostsFile hostsFile
	// searchDomains are those that the program's resolver library appends to a name.
	searchDomains func() []string
	// resolving has one element for each lookup that waits for a resolver.
	resolving chan struct{}
}

// New makes a gateway. It reads no file and sends nothing until it is used.
func New(config Config) *Gateway {
	if config.Resolve == nil {
		config.Resolve = net.DefaultResolver.LookupNetIP
	}
	g := &Gateway{
		config: config, proxies: proxiesIn(config.Env),
		madeUp: map[string]netip.Addr{}, listeners: map[netip.Addr]netip.AddrPort{},
		hostsFile:     hostsFile{path: "/etc/hosts"},
		searchDomains: sync.OnceValue(func() []string { return readSearchDomains("/etc/resolv.conf") }),
		resolving:     make(chan struct{}, mostLookups),
	}
	g.proxyAddresses = map[string]func() []netip.Addr{}
	for _, proxy := range g.proxies {
		g.proxyAddresses[proxy.name] = sync.OnceValue(func() []netip.Addr { return g.lookUpProxy(proxy.name) })
	}
	// RFC 2544 sets 198.18.0.0/15 aside for tests, so no real server is there.
	address := netip.AddrFrom4([4]byte{198, 19})
	for _, name := range slices.Sorted(maps.Keys(config.Fixed)) {
		address = address.Next()
		g.madeUp[name], g.listeners[address] = address, config.Fixed[name]
	}
	return g
}
