package policy

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// Outbound is the operation that a host list decides.
const Outbound Operation = "network-outbound"

// HostRule returns an entry of a host list. The zero pattern makes an entry that matches
// nothing, which is how a policy has a list that is empty.
func HostRule(verdict Verdict, pattern hosts.Pattern) *Rule {
	text := "(" + verdict.String() + "-host"
	if pattern != (hosts.Pattern{}) {
		text += " " + strconv.Quote(pattern.String())
	}
	return &Rule{Verdict: verdict, Operation: Outbound, Filter: Host{Pattern: pattern}, Text: text + ")"}
}

// HostPattern returns the rule's pattern, if the rule is an entry of a host list.
func (r *Rule) HostPattern() (pattern hosts.Pattern, isEntry bool) {
	host, isEntry := r.Filter.(Host)
	return host.Pattern, isEntry
}

// IsEmptyList reports whether the rule only says that there is a host list, and so decides nothing itself.
func (r *Rule) IsEmptyList() bool {
	pattern, isEntry := r.HostPattern()
	return isEntry && pattern == hosts.Pattern{}
}

// The two rules that every host list implies.
var (
	unlistedHost = Rule{Operation: Outbound, Filter: Elsewhere{}, Text: "; built in: the host list allows only what it names"}
	internalHost = Rule{
		Operation: Outbound, Filter: Elsewhere{Internal: true},
		Text: "; built in: a loopback, private or link-local address must itself be on the host list",
	}
)

// newHostList orders the entries so that the last match decides, as in any other list of rules.
func newHostList(entries []*Rule) *ruleList {
	var names, addresses, denies []*Rule
	for _, rule := range entries {
		switch pattern, _ := rule.HostPattern(); {
		case rule.Verdict != Allow:
			denies = append(denies, rule)
		case pattern.Prefix.IsValid():
			addresses = append(addresses, rule)
		default:
			names = append(names, rule)
		}
	}
	return &ruleList{filtered: slices.Concat([]*Rule{&unlistedHost}, names, []*Rule{&internalHost}, addresses, denies)}
}

// NamesHosts reports whether the policy has a host list, even an empty one. The list
// then decides all lookups and all traffic that leaves the machine.
func (p *Policy) NamesHosts() bool { return p.hostList != nil }

// HostRules returns the entries of the host list, oldest first.
func (p *Policy) HostRules() []*Rule { return p.hostRules }

// WithoutHosts returns the policy that the other rules make.
func (p *Policy) WithoutHosts() *Policy {
	return p.WithRules(slices.DeleteFunc(slices.Clone(p.rules), func(rule *Rule) bool {
		_, isEntry := rule.HostPattern()
		return isEntry
	}))
}

// JudgeLookup decides whether a name may be looked up. It may if the host list allows
// a connection to it on some port, or if there is no list. What is no name is denied.
func (p *Policy) JudgeLookup(name string) Decision {
	if !p.NamesHosts() {
		return Decision{Verdict: Allow, Rule: &needsNothing, Operation: Outbound}
	}
	refusal := Decision{Verdict: Deny, Rule: &unlistedHost, Operation: Outbound}
	name, err := hosts.Normalize(name)
	if err != nil {
		return refusal
	}
	for _, rule := range p.hostRules {
		pattern, _ := rule.HostPattern()
		if !pattern.MatchesName(name) || rule.Verdict != Allow && pattern.Port != 0 {
			continue
		}
		// Port 0 is matched only by entries for any port, so it stands for the ports that no entry names.
		decision := p.Decide(Outbound, &Subject{Socket: SocketTo(name, pattern.Port)})
		if decision.Verdict == Allow {
			return decision
		}
		refusal = decision
	}
	return refusal
}

// SocketTo returns a TCP socket that connects to a normalized name, at a public address that is not known.
func SocketTo(name string, port uint16) *Socket {
	return SocketAt(name, netip.AddrPortFrom(netip.Addr{}, port))
}

// SocketAt returns a TCP socket that connects to an address, reached by a normalized name or by none.
func SocketAt(name string, to netip.AddrPort) *Socket {
	socket := &Socket{Domain: inetDomain, Type: streamType, Host: name, Remote: to}
	if to.Addr().Is6() {
		socket.Domain = inet6Domain
	}
	return socket
}

// GoesElsewhere reports whether a host list decides the socket's traffic: its peer is not
// on the loopback interface, or was reached by a name other than localhost.
func (s *Socket) GoesElsewhere() bool {
	if s == nil || s.Domain != inetDomain && s.Domain != inet6Domain {
		return false
	}
	return !hosts.IsLocal(s.Remote.Addr()) || s.judgedName() != "" && s.judgedName() != "localhost"
}

// WhyDatagramsNeedAddresses is the reason why an entry for a name does not match UDP.
const WhyDatagramsNeedAddresses = "a datagram does not say which name it is for, so its address must be on the host list"

// IsDatagram reports whether the socket is for UDP or the like, which a host list judges by address alone.
func (s *Socket) IsDatagram() bool { return s != nil && s.Type != streamType }

// judgedName is the name that a host list goes by, if any.
func (s *Socket) judgedName() string {
	if s.IsDatagram() {
		return ""
	}
	return s.Host
}

// missesOnlyAsDatagram reports whether the rule is an entry that would allow the socket's peer by TCP.
func (r *Rule) missesOnlyAsDatagram(s *Socket) bool {
	pattern, isEntry := r.HostPattern()
	return isEntry && r.Verdict == Allow && s.IsDatagram() && s.GoesElsewhere() &&
		pattern.Matches(s.Host, s.Remote) && !pattern.Matches("", s.Remote)
}

func (f Host) matches(s *Socket) bool {
	return s.GoesElsewhere() && f.Pattern.Matches(s.judgedName(), s.Remote)
}

func (f Elsewhere) matches(s *Socket) bool {
	return s.GoesElsewhere() && (!f.Internal || hosts.IsInternal(s.Remote.Addr()))
}

// whyHostListWins is [Beaten.Why] for a rule that lost to one of the list's.
func (p *Policy) whyHostListWins(loser, winner *Rule) string {
	switch {
	case !slices.Contains(p.hostList.filtered, loser):
		return "a policy that names hosts lets its list alone decide what leaves the machine"
	case winner == &internalHost:
		return "an entry for a name, or for every host, does not reach such an address"
	case loser.Verdict != winner.Verdict:
		return "in a host list a deny beats an allow, in either order"
	default:
		return "it gives the same verdict"
	}
}
