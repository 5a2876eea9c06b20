package hosts

import "net/netip"

// Plain returns an address without its zone, and an IPv4-mapped one as IPv4.
func Plain(address netip.Addr) netip.Addr { return address.WithZone("").Unmap() }

// DNSPort is where a program sends its lookups. Under a host list the sandbox answers there itself.
const DNSPort = 53

// IsLocal reports whether traffic to an address stays on this machine, whatever its interfaces are.
func IsLocal(address netip.Addr) bool {
	address = Plain(address)
	return address.IsLoopback() || address.IsUnspecified()
}

// InternalRanges returns the addresses that are not on the internet: loopback, private,
// shared (RFC 6598), link-local, multicast and reserved ones.
func InternalRanges() [13]netip.Prefix {
	v4 := func(a, b byte, bits int) netip.Prefix { return netip.PrefixFrom(netip.AddrFrom4([4]byte{a, b}), bits) }
	v6 := func(a, b byte, bits int) netip.Prefix {
		return netip.PrefixFrom(netip.AddrFrom16([16]byte{a, b}), bits)
	}
	return [...]netip.Prefix{
		v4(0, 0, 8), v4(10, 0, 8), v4(100, 64, 10), v4(127, 0, 8), v4(169, 254, 16), v4(172, 16, 12), v4(192, 168, 16), v4(224, 0, 3),
		v6(0, 0, 96), v6(0xfc, 0, 7), v6(0xfe, 0x80, 10), v6(0xfe, 0xc0, 10), v6(0xff, 0, 8),
	}
}

// IsInternal reports whether an address is in one of [InternalRanges].
func IsInternal(address netip.Addr) bool {
	address = Plain(address)
	for _, prefix := range InternalRanges() {
		if prefix.Contains(address) {
			return true
		}
	}
	return false
}
