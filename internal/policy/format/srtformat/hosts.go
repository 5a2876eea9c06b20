package srtformat

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// addHosts adds the host lists. An item is from one of those, or is a WebFetch rule.
func (c *compiler) addHosts(network layers, allowed, denied []value) {
	for _, item := range allowed {
		if isLoopback(item) {
			c.Trap(item.key(), localhostListed, item.key().Text+" does not open the loopback: "+c.tool+" sets NO_PROXY, so programs never ask its proxy for it",
				"on macOS use network.allowLocalBinding; on Linux the sandbox has a loopback of its own")
		}
	}
	list, obstacle := hostList(network, allowed, denied)
	if obstacle.isSet() {
		c.addUnknownHosts(allowed, denied, agent.AnyHost)
		if len(allowed) > 0 {
			c.Warn(obstacle.key(), agent.UnmodelledKey, "the host list cannot be modelled with "+obstacle.key().Text+": whether a connection is allowed is unknown, and Sandwitness denies it",
				"run under the tool itself to reach the listed hosts")
		}
		return
	}
	// A program that ignores NO_PROXY can still ask the proxy for the loopback.
	isRemote := func(item value) bool { return !isLoopback(item) }
	c.addUnknownHosts(slices.DeleteFunc(slices.Clone(allowed), isRemote), slices.DeleteFunc(slices.Clone(denied), isRemote), agent.Loopback)
	c.Hosts(list)
	for _, host := range list {
		// The tool lets a name lead to a private address and the model does not, so only there does this deny matter.
		if host.Verdict == policy.Deny && hosts.IsInternal(host.Pattern.Prefix.Addr()) {
			c.Unmodelled(host.Key, format.Tightens)
		}
	}
}

// hostList returns the entries, or else the first setting with which they would say too much or too little.
func hostList(network layers, allowed, denied []value) (list []agent.Host, obstacle value) {
	for _, name := range [...]string{
		"httpProxyPort", "socksProxyPort", "mitmProxy", "refuseOpaqueTunnels", "stripResponseHeaders",
		"allowRead", "allowWrite", "askRead", "askWrite", "denyRead", "denyWrite",
	} {
		for _, v := range network.in(name) {
			if v.isSet() && v.Text != "false" && (v.Kind != document.List || len(v.items()) > 0) {
				return nil, v
			}
		}
	}
	for verdict, items := range [...][]value{policy.Deny: denied, policy.Allow: allowed} {
		for _, item := range items {
			pattern, ok := agent.ParseHost(hostName(item))
			if !ok {
				return nil, item
			}
			if pattern.Name != "localhost" || pattern.Wildcard {
				list = append(list, agent.Host{Key: item.key(), Verdict: policy.Verdict(verdict), Pattern: pattern})
			}
		}
	}
	for _, item := range network.all("deniedResolvedAddresses") {
		text := item.Text
		if prefix, err := netip.ParsePrefix(text); err == nil {
			text = prefix.Masked().String()
		}
		pattern, err := hosts.Parse(text)
		if err != nil {
			return nil, item
		}
		list = append(list, agent.Host{Key: item.key(), Verdict: policy.Deny, Pattern: pattern})
	}
	return list, value{}
}

// addUnknownHosts leaves it unknown whether a TCP connection within a scope is allowed.
func (c *compiler) addUnknownHosts(allowed, denied []value, scope policy.Filter) {
	// The same name in either list is the same condition, so that "diff" sees a deny cancel an allow.
	filter := func(item value) policy.Filter {
		return policy.All{scope, throughProxy(item.key(), "host "+quoted(strings.ToLower(hostName(item))))}
	}
	for _, item := range allowed {
		c.Allow(item.key(), filter(item), agent.Connect)
	}
	for _, item := range denied {
		c.Deny(item.key(), filter(item), agent.Connect)
	}
}

func isLoopback(item value) bool {
	host := strings.ToLower(hostOf(hostName(item)))
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || hosts.IsLocal(address)
}

// hostName is the host of an item in a host list, or of a WebFetch rule.
func hostName(item value) string {
	if host, isRule := strings.CutPrefix(item.Text, "WebFetch(domain:"); isRule {
		return strings.TrimSuffix(host, ")")
	}
	return item.Text
}
