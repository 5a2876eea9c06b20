// Package hosts reads host names and the patterns of a host list, and matches one against the other.
package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// A Pattern is one entry of a host list. The zero Pattern matches nothing.
type Pattern struct {
	// Name is normalized. With Wildcard the pattern matches the names below it, at any
	// depth, and not Name itself. A Wildcard with no Name matches every name and address.
	Name     string
	Wildcard bool
	// Prefix is valid for a pattern of addresses.
	Prefix netip.Prefix
	// Port is 0 for any port.
	Port uint16
}

// Parse reads a name, "*." and a name, "*", an address or a prefix, each with an optional ":PORT".
// An IPv6 address or prefix needs brackets before a port.
func Parse(text string) (Pattern, error) {
	pattern, err := parse(text)
	if err != nil {
		return Pattern{}, fmt.Errorf("bad host pattern %q: %w", text, err)
	}
	return pattern, nil
}

func parse(text string) (p Pattern, err error) {
	if strings.Contains(text, "://") {
		return p, errors.New("it is a URL; give the host alone, such as example.org or example.org:443")
	}
	host, port, hasPort := cutPort(text)
	if hasPort && port != "*" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return p, errors.New("a port is one number from 1 to 65535")
		}
		p.Port = uint16(number)
	}
	if host == "*" {
		p.Wildcard = true
		return p, nil
	}
	if _, notAddress := netip.ParseAddr(host); notAddress == nil || strings.ContainsAny(host, ":/[") {
		p.Prefix, err = parsePrefix(host)
		return p, err
	}
	host, p.Wildcard = strings.CutPrefix(host, "*.")
	if strings.Contains(host, "*") {
		return p, errors.New("a star stands only for whole parts at the start of a name, as in *.example.org")
	}
	p.Name, err = normalize(host)
	return p, err
}

// cutPort takes a text with several colons and no brackets for an IPv6 address with no port.
func cutPort(text string) (host, port string, found bool) {
	if host, port, found = strings.Cut(text, "]:"); found {
		return host + "]", port, true
	}
	if strings.Count(text, ":") == 1 {
		return strings.Cut(text, ":")
	}
	return text, "", false
}

func parsePrefix(text string) (netip.Prefix, error) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	written, _, hasLength := strings.Cut(text, "/")
	address, err := netip.ParseAddr(written)
	switch {
	case err != nil:
		return netip.Prefix{}, errors.New("it is no address or prefix, such as 192.0.2.0/24 or [2001:db8::1]:443, and a name takes no path")
	case address.Zone() != "":
		return netip.Prefix{}, errors.New("an address cannot have a zone here")
	}
	prefix := netip.PrefixFrom(address, address.BitLen())
	if hasLength {
		if prefix, err = netip.ParsePrefix(text); err != nil {
			return prefix, fmt.Errorf("the length after the slash is a number from 0 to %d", address.BitLen())
		}
	}
	if prefix != prefix.Masked() {
		return prefix, fmt.Errorf("the address has bits beyond the prefix's length; write %s or %s", prefix.Masked(), address)
	}
	if address.Is4In6() {
		const mappedBits = 96
		prefix = netip.PrefixFrom(address.Unmap(), prefix.Bits()-mappedBits)
	}
	return prefix, nil
}

// String returns the spelling that Parse reads back as p. It is empty for the zero Pattern.
func (p Pattern) String() string {
	host := p.Name
	switch {
	case p.Prefix.IsSingleIP():
		host = p.Prefix.Addr().String()
	case p.Prefix.IsValid():
		host = p.Prefix.String()
	case p.Wildcard:
		host = strings.TrimSuffix("*."+p.Name, ".")
	}
	if p.Port == 0 {
		return host
	}
	if p.Prefix.Addr().Is6() {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(p.Port))
}

// Matches tests a destination. The name is normalized, or empty if the address was reached without one.
func (p Pattern) Matches(name string, to netip.AddrPort) bool {
	if p.Port != 0 && p.Port != to.Port() {
		return false
	}
	return p.MatchesName(name) || p.Prefix.Contains(Plain(to.Addr()))
}

// MatchesName tests a normalized name, whatever the port.
func (p Pattern) MatchesName(name string) bool {
	if !p.Wildcard {
		return name != "" && name == p.Name
	}
	labels, isBelow := strings.CutSuffix(name, p.Name)
	return p.Name == "" || isBelow && strings.HasSuffix(labels, ".")
}

// Covers reports whether p matches every destination that other does.
func (p Pattern) Covers(other Pattern) bool {
	switch {
	case p.Port != 0 && p.Port != other.Port:
		return false
	case p.Wildcard && p.Name == "":
		return true
	case other.Prefix.IsValid():
		return p.Prefix.Contains(other.Prefix.Addr()) && p.Prefix.Bits() <= other.Prefix.Bits()
	case other.Wildcard:
		return p.Wildcard && (p.Name == other.Name || p.MatchesName(other.Name))
	}
	return p.MatchesName(other.Name)
}

// Example returns a destination that p matches, on the given port unless p names one.
// A name comes with no address.
func (p Pattern) Example(port uint16) (name string, to netip.AddrPort) {
	switch name = p.Name; {
	case p.Wildcard:
		name = "other." + cmp.Or(name, "example")
	case p.Prefix.IsValid() && !p.Prefix.IsSingleIP():
		return "", netip.AddrPortFrom(p.Prefix.Addr().Next(), cmp.Or(p.Port, port))
	}
	return name, netip.AddrPortFrom(p.Prefix.Addr(), cmp.Or(p.Port, port))
}
