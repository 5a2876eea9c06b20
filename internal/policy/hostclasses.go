package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// ExampleAddress is where an example's name leads, unless the address matters. It is reserved for documentation.
func ExampleAddress() netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, 1}) }

// ExampleAddress6 is [ExampleAddress] for IPv6.
func ExampleAddress6() netip.Addr { return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 15: 1}) }

// A destination is an address, and the name by which it was reached, if any.
type destination struct {
	name    string
	address netip.Addr
}

// destinations returns one of each class that the filters tell apart, the plainest first.
func (c *classifier) destinations() (all []destination) {
	if !c.hasHostList {
		texts := []string{"127.0.0.1", "192.0.2.1", "::1", "2001:db8::1"}
		if c.hasScope {
			texts = append(texts, ScopeExamples()...)
		}
		for _, text := range texts {
			all = append(all, destination{address: netip.MustParseAddr(text)})
		}
		return all
	}
	names := c.exampleNames()
	for _, address := range c.exampleAddresses() {
		if !c.budget.spend(len(names) / 8) {
			c.exact = false
			break
		}
		for _, name := range names {
			// Without a name, a loopback address is not the list's, and localhost stands for them all.
			if name != "" || !hosts.IsLocal(address) || isLocalhost(address) {
				all = append(all, destination{name, address})
			}
		}
	}
	return all
}

// exampleNames returns no name, each that is listed, one below each wildcard, and one that only "*" matches.
func (c *classifier) exampleNames() []string {
	listed := map[string]bool{}
	for _, pattern := range c.hostPatterns {
		listed[pattern.Name] = listed[pattern.Name] || !pattern.Wildcard
	}
	unlistedBelow := func(parent string) string {
		name := strings.TrimSuffix("other."+parent, ".")
		for listed[name] {
			name = "an" + name
		}
		return name
	}
	names := []string{""}
	for _, pattern := range c.hostPatterns {
		switch {
		case pattern.Name == "":
		case pattern.Wildcard:
			names = append(names, unlistedBelow(pattern.Name))
		default:
			names = append(names, pattern.Name)
		}
	}
	return append(names, unlistedBelow(""))
}

// exampleAddresses returns an address for each way of lying in the listed prefixes and the internal
// ranges. That can change only at the first address of one, and just past its last.
func (c *classifier) exampleAddresses() (examples []netip.Addr) {
	var candidates []netip.Addr
	for _, text := range [...]string{"192.0.2.1", "10.0.0.1", "127.0.0.1", "2001:db8::1", "fd00::1", "::1"} {
		candidates = append(candidates, netip.MustParseAddr(text))
	}
	var listed []netip.Prefix
	for _, pattern := range c.hostPatterns {
		if pattern.Prefix.IsValid() {
			listed = append(listed, pattern.Prefix)
		}
	}
	internal := hosts.InternalRanges()
	special := []netip.Prefix{netip.MustParsePrefix("::ffff:0:0/96"), netip.MustParsePrefix("::1/128")}
	for _, prefix := range slices.Concat(listed, internal[:], special) {
		candidates = append(candidates, prefix.Addr().Next(), prefix.Addr(), lastAddress(prefix).Next())
	}
	seen := map[string]bool{}
	for _, address := range candidates {
		if !c.budget.spend(len(listed) / workPerState) {
			c.exact = false
			break
		}
		class := fmt.Append(nil, address.Is4(), hosts.IsInternal(address), hosts.IsLocal(address), isLocalhost(address))
		for i, prefix := range listed {
			if prefix.Contains(address) {
				class = fmt.Append(class, " ", i)
			}
		}
		// A mapped address is matched as the IPv4 address that it holds.
		if address.IsValid() && !address.Is4In6() && !seen[string(class)] {
			seen[string(class)], examples = true, append(examples, address)
		}
	}
	return examples
}

func lastAddress(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
