package host

import (
	"net"
	"net/netip"
	"slices"
)

// HasAddress reports whether one of this machine's interfaces has the address.
func HasAddress(address netip.Addr) bool {
	all, _ := net.InterfaceAddrs() // If they cannot be listed, a prediction knows only loopback.
	return slices.ContainsFunc(all, func(one net.Addr) bool {
		network, ok := one.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
