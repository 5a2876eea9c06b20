package codexformat

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// hostList returns the entries of "domains" among the proxy's settings, or else the first
// setting with which they would say too much or too little.
func hostList(limits []*setting) (list []agent.Host, obstacle *setting) {
	for _, limit := range limits {
		switch {
		case limit.name == "mitm", limit.is("limited"), strings.HasSuffix(limit.name, "_domains"):
			return nil, limit
		case limit.name != "domains":
			continue
		case list != nil: // It is not known how a profile's list and the feature's are joined.
			return nil, limit
		}
		for _, item := range limit.children() {
			entries := hostEntries(item)
			if entries == nil {
				return nil, item
			}
			list = append(list, entries...)
		}
	}
	return list, nil
}

// hostEntries reads one domain as Codex does: it drops a port, and "**." takes in the name itself.
// It returns nil for any other glob, and for a deny of "*", which Codex refuses.
func hostEntries(item *setting) []agent.Host {
	text := strings.TrimSpace(item.name)
	withApex := strings.HasPrefix(text, "**.")
	if withApex {
		text = text[1:]
	}
	pattern, ok := agent.ParseHost(text)
	if pattern.Port = 0; !ok || pattern.Wildcard && pattern.Name == "" && item.is("deny") {
		return nil
	}
	entry := agent.Host{Key: item.key(), Verdict: policy.Deny, Pattern: pattern}
	if item.is("allow") {
		entry.Verdict = policy.Allow
	}
	if !withApex {
		return []agent.Host{entry}
	}
	apex := entry
	apex.Pattern = hosts.Pattern{Name: pattern.Name}
	return []agent.Host{entry, apex}
}

// addHosts adds the rules for a network that goes through Codex's proxy. What stays on this machine is left unknown.
func (c *compiler) addHosts(key agent.Key, list []agent.Host, limits []*setting) {
	c.Allow(key, agent.Perhaps(letThrough, notModelled, nil), "network*")
	c.Deny(key, policy.All{agent.AnyHost, policy.Not{Filter: agent.Loopback}}, agent.Connect)
	c.Hosts(list)
	for _, host := range list {
		switch {
		case host.Verdict == policy.Deny: // Codex may ask the user about a host that is not listed, but not about this one.
			c.Unmodelled(host.Key, format.Tightens)
		case host.Pattern.Name == "localhost" || hosts.IsLocal(host.Pattern.Prefix.Addr()):
			c.Unmodelled(host.Key, format.Loosens)
		}
	}
	for _, limit := range limits {
		if limit.name != "domains" {
			c.noteLimit(limit)
			c.Warn(limit.key(), agent.UnmodelledKey, limit.dotted()+" is not modelled, and Sandwitness allows only the listed hosts", "")
		}
	}
}
