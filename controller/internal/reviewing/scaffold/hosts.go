package scaffold

import (
	"net/netip"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// usualPort is asked about when an entry of a host list names none.
const usualPort = 443

func hostTarget(name string, to netip.AddrPort) target {
	return describe(policy.Subject{Socket: policy.SocketAt(name, to)})
}

// aroundHost changes one part of a host's pattern at a time.
func (p *plan) aroundHost(pattern hosts.Pattern) (misses []miss) {
	name, to := pattern.Example(usualPort)
	add := func(how, name string, to netip.AddrPort) {
		misses = append(misses, miss{how, []target{hostTarget(name, to)}})
	}
	if pattern.Port != 0 {
		add("another port", name, netip.AddrPortFrom(to.Addr(), uint16(p.sparePort)))
	}
	switch _, parent, _ := strings.Cut(pattern.Name, "."); {
	case pattern.Prefix.IsValid() && pattern.Prefix.Bits() > 0:
		// The other half of the next wider prefix.
		bytes, bit := pattern.Prefix.Addr().AsSlice(), pattern.Prefix.Bits()-1
		bytes[bit/8] ^= 0x80 >> (bit % 8)
		neighbour, _ := netip.AddrFromSlice(bytes)
		add("a neighbouring address", "", netip.AddrPortFrom(neighbour, to.Port()))
	case pattern.Name == "":
	case pattern.Wildcard:
		add("the name itself", pattern.Name, to)
		add("a longer name", "other"+pattern.Name, to)
	default:
		add("a name below", "other."+name, to)
		add("a sibling", strings.TrimSuffix("other."+parent, "."), to)
	}
	return misses
}
