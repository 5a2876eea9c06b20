package gateway

import (
	"cmp"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// askForProxy lets the program reach the user's proxy though it is not listed, unless an entry
// denies it or there is nothing that it could be asked for.
func (r Request) askForProxy(p *policy.Policy) policy.Decision {
	var allowed, denied []hosts.Pattern
	for _, rule := range p.HostRules() {
		switch pattern, _ := rule.HostPattern(); {
		case rule.IsEmptyList():
		case rule.Verdict == policy.Allow:
			allowed = append(allowed, pattern)
		case pattern.Matches(cmp.Or(r.ProxyName, r.Host), r.Remote):
			return policy.Decision{Verdict: policy.Deny, Rule: rule, Operation: policy.Outbound}
		default:
			denied = append(denied, pattern)
		}
	}
	for _, allow := range allowed {
		if !slices.ContainsFunc(denied, func(deny hosts.Pattern) bool { return covers(deny, allow) }) {
			return builtIn(policy.Allow, "the host list binds what is asked of the proxy")
		}
	}
	return builtIn(policy.Deny, "the host list allows nothing, so your proxy is shut")
}

// covers reports whether one pattern matches all that another does.
func covers(wide, narrow hosts.Pattern) bool {
	switch {
	case wide.Port != 0 && wide.Port != narrow.Port:
		return false
	case wide.Wildcard && wide.Name == "":
		return true
	case narrow.Prefix.IsValid():
		return wide.Prefix.Contains(narrow.Prefix.Addr()) && wide.Prefix.Bits() <= narrow.Prefix.Bits()
	case narrow.Wildcard:
		return wide.Wildcard && (wide.Name == narrow.Name || wide.MatchesName(narrow.Name))
	}
	return wide.MatchesName(narrow.Name)
}

// mayReachProxy records only a denial: what is asked of the proxy is the access.
func mayReachProxy(judge Judge, r Request) bool {
	allowed := judge.Allows(r)
	if !allowed {
		judge.Record(r, false)
	}
	return allowed
}
