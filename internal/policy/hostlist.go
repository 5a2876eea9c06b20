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
		if !pattern.MatchesName(name) {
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
	return &Socket{Domain: inetDomain, Type: streamType, Host: name, Remote: netip.AddrPortFrom(netip.Addr{}, port)}
}

// GoesElsewhere reports whether a host list decides the socket's traffic: its peer is not
// on the loopback interface, or was reached by a name other than localhost.
func (s *Socket) GoesElsewhere() bool {
	if s == nil || s.Domain != inetDomain && s.Domain != inet6Domain {
		return false
	}
	return !hosts.IsLocal(s.Remote.Addr()) || s.Host != "" && s.Host != "localhost"
}

func (f Host) matches(s *Socket) bool {
	return s.GoesElsewhere() && f.Pattern.Matches(s.Host, s.Remote)
}

func (f Elsewhere) matches(s *Socket) bool {
	return s.GoesElsewhere() && (!f.Internal || hosts.IsInternal(s.Remote.Addr()))
}
