package policy

import (
	"net/netip"
	"slices"
)

// Some subjects can be read in two ways, and rules may give each reading its own verdict.

// dataVolume is where macOS mounts the volume that its firmlinks lead to.
const dataVolume = "/System/Volumes/Data"

// firmlinks are those that /usr/share/firmlinks lists, but for /private.
var firmlinks = [...]string{
	"/AppleInternal", "/Applications", "/Library", "/Users", "/Volumes", "/cores", "/opt", "/usr/local", "/usr/libexec/cups", "/usr/share/snmp",
	"/System/Library/Assets", "/System/Library/AssetsV2", "/System/Library/Caches", "/System/Library/PreinstalledAssets",
	"/System/Library/PreinstalledAssetsV2", "/System/Library/Speech", "/System/Library/CoreServices/CoreTypes.bundle/Contents/Library",
}

// decideOnMac is decideAsWritten for the subjects that macOS, or the reports of it, read in another way.
func (p *Policy) decideOnMac(c *chain, s *Subject) Decision {
	other := *s
	if short, onDataVolume := cutPrefix(s.Path, dataVolume, true); onDataVolume {
		other.Path = short
		isBelow := func(link string) bool { _, ok := cutPrefix(short+"/", link+"/", true); return ok }
		if isBelow("/private") {
			return p.decideAsWritten(c, &other)
		}
		if slices.ContainsFunc(firmlinks[:], isBelow) {
			return agreed(p.decideAsWritten(c, &other), p.decideAsWritten(c, s),
				"reports disagree on whether macOS tests this path with or without "+dataVolume)
		}
	}
	if s.Socket != nil && s.Socket.Local.Addr() == netip.IPv6Unspecified() {
		socket := *s.Socket
		socket.Local, other.Socket = netip.AddrPortFrom(ExampleAddress6(), socket.Local.Port()), &socket
		return agreed(p.decideAsWritten(c, s), p.decideAsWritten(c, &other), "reports disagree on whether localhost covers :: as a local address")
	}
	return p.decideAsWritten(c, s)
}

// agreed returns the first decision, which becomes Unknown if the second has another verdict.
func agreed(first, second Decision, why string) Decision {
	if first.Verdict != second.Verdict {
		if first.Rule.Filter == nil {
			first.Rule = second.Rule
		}
		first.Verdict, first.Why = Unknown, why
	}
	return first
}

// decideOffMac is decideAsWritten, but stricter for an address such as 127.0.0.2. A Mac does not have it, so an
// allow of localhost leaves it out. On Linux it reaches this machine's servers, so a deny of localhost takes it in.
func (p *Policy) decideOffMac(c *chain, s *Subject) Decision {
	decision := p.decideAsWritten(c, s)
	if s.Socket == nil || decision.Verdict != Allow {
		return decision
	}
	local, remote := isOtherLoopback(s.Socket.Local.Addr()), isOtherLoopback(s.Socket.Remote.Addr())
	if !local && !remote {
		return decision
	}
	other, socket := *s, *s.Socket
	socket.LocalIsThisMachine = socket.LocalIsThisMachine || local
	socket.RemoteIsThisMachine = socket.RemoteIsThisMachine || remote
	other.Socket = &socket
	if asLocalhost := p.decideAsWritten(c, &other); asLocalhost.Verdict != Allow {
		return asLocalhost
	}
	return decision
}

func isOtherLoopback(host netip.Addr) bool {
	return host.Is4() && host.IsLoopback() && !isLocalhost(host)
}

// NoteOwnAddresses marks each end of the socket whose address this machine has. Loopback needs no mark.
func (s *Socket) NoteOwnAddresses(isOwn func(netip.Addr) bool) {
	if s == nil || isOwn == nil {
		return
	}
	marks := func(end netip.AddrPort) bool {
		address := end.Addr().Unmap().WithZone("")
		return address.IsValid() && !address.IsLoopback() && !address.IsUnspecified() && isOwn(address)
	}
	s.LocalIsThisMachine, s.RemoteIsThisMachine = marks(s.Local), marks(s.Remote)
}
