package lint

import (
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// maxHostPairs bounds the comparisons of allowed hosts with denied ones.
const maxHostPairs = 4_000_000

type hostEntry struct {
	*policy.Rule
	hosts.Pattern
}

// checkHosts finds the entries of a host list that do nothing, and the denies that the list overrides.
func (l *linter) checkHosts(system string) {
	if !l.model.NamesHosts() {
		return
	}
	if system == "macos" {
		l.report(l.model.HostRules()[0], "", finding(hostListOnMacOS, "allow-host and deny-host are Sandwitness's own, and sandbox-exec refuses a profile that has them",
			"run it with sandwitness exec"))
	}
	var allows, denies []hostEntry
	hasAllowForm := false
	for _, rule := range l.model.HostRules() {
		hasAllowForm = hasAllowForm || rule.Verdict == policy.Allow
		switch pattern, _ := rule.HostPattern(); {
		case rule.IsEmptyList():
		case namesLoopback(rule):
			l.reportLoopbackEntry(rule)
		case rule.Verdict == policy.Allow:
			allows = append(allows, hostEntry{rule, pattern})
		default:
			denies = append(denies, hostEntry{rule, pattern})
		}
	}
	if !hasAllowForm {
		l.report(l.model.HostRules()[0], "", finding(noHostAllowed, "the host list has only denies, so it allows no host at all",
			`add (allow-host "*") to allow every other host`))
	}
	for _, allow := range allows[:min(len(allows), maxHostPairs/(1+len(denies)))] {
		if i := slices.IndexFunc(denies, func(deny hostEntry) bool { return deny.Covers(allow.Pattern) }); i >= 0 {
			l.report(allow.Rule, allow.String(), finding(shadowedRule, fmt.Sprintf("%s is never allowed: it is shadowed by %s", allow.Pattern, cite(denies[i].Rule)),
				"a deny beats an allow in either order, so narrow the deny or remove the allow"))
		}
	}
	for _, rule := range l.rules {
		if rule.Verdict == policy.Deny && l.within(policy.Outbound, rule.Operation) {
			l.checkDenyBesideHosts(rule, allows)
		}
	}
}

// namesLoopback reports whether an entry is meant for connections that stay on this machine.
// An allow of a loopback address is not: it lets a listed name lead there.
func namesLoopback(entry *policy.Rule) bool {
	pattern, _ := entry.HostPattern()
	return pattern.MatchesName("localhost") && !pattern.Wildcard ||
		entry.Verdict == policy.Deny && hosts.IsLocal(pattern.Prefix.Addr()) && pattern.Prefix.Bits() >= 8
}

func (l *linter) reportLoopbackEntry(entry *policy.Rule) {
	pattern, _ := entry.HostPattern()
	l.report(entry, pattern.String(), finding(localhostListed, fmt.Sprintf("a host list does not decide connections to %s, which stay on this machine", pattern),
		fmt.Sprintf(`write (%s network-outbound (remote ip "localhost:*"))`, entry.Verdict)))
}

// checkLoopbackDenies is the part of checkHosts that finds denies that protect nothing.
func (l *linter) checkLoopbackDenies() {
	for _, entry := range l.model.HostRules() {
		if entry.Verdict == policy.Deny && namesLoopback(entry) {
			l.reportLoopbackEntry(entry)
		}
	}
}

// checkDenyBesideHosts reports a deny of remote addresses that an allowed host gets past.
func (l *linter) checkDenyBesideHosts(rule *policy.Rule, allows []hostEntry) {
	for _, leaf := range policy.Leaves(rule.Filter) {
		address, isAddress := leaf.Filter.(policy.Address)
		if !isAddress || !address.Remote || address.Localhost || address.Port <= 0 || leaf.Negated || !l.maySearch() {
			continue
		}
		port := uint16(address.Port)
		getsPast := func(allow hostEntry) bool {
			return (allow.Port == 0 || allow.Port == port) && (address.Protocol != "udp" || allow.Name == "")
		}
		i := slices.IndexFunc(allows, getsPast)
		if i < 0 {
			continue
		}
		name, to := allows[i].Example(port)
		if l.model.Decide(policy.Outbound, &policy.Subject{Socket: policy.SocketAt(name, to)}).Verdict == policy.Allow {
			l.report(rule, "", finding(shadowedRule, "the rule holds only on the loopback, as the host list alone decides the rest: it is shadowed by "+cite(allows[i].Rule),
				fmt.Sprintf(`add (deny-host "*:%d")`, port)))
		}
	}
}
