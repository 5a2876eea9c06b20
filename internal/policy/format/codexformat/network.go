package codexformat

import (
	"cmp"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// networkServices are what a Mac needs to look up a name and check a certificate.
var networkServices = []string{
	"com.apple.bsd.dirhelper", "com.apple.system.opendirectoryd.membership", "com.apple.SecurityServer", "com.apple.networkd",
	"com.apple.ocspd", "com.apple.trustd.agent", "com.apple.SystemConfiguration.DNSConfiguration", "com.apple.SystemConfiguration.configd",
}

// The name of the doubt about the network, and its reason.
const letThrough, notModelled = "Codex lets it through", "it turns on settings that are not modelled"

// addNetwork adds the rules for sockets. Without a proxy it is all or nothing, unix sockets included.
func (c *compiler) addNetwork(chosen sandbox) {
	feature := c.config.get("features", "network_proxy")
	proxy := cmp.Or(feature.get("enabled"), feature)
	limits := slices.DeleteFunc(slices.Concat(chosen.network.children(), feature.children()), func(s *setting) bool {
		return s.name == "enabled" || s.text == "" && len(s.children()) == 0
	})
	key := chosen.key
	if chosen.online != nil {
		key = chosen.online.key()
	}
	c.Deny(key, nil, "network*")
	if !chosen.online.isTrue() {
		c.Deny(key, policy.SocketIs{Domain: "AF_ROUTE", Protocol: -1}, "system-socket")
		if len(limits) > 0 {
			c.Trap(limits[0].key(), ignoredKey, limits[0].dotted()+" does nothing, because the network is off", "turn it on with network.enabled = true, and features.network_proxy = true")
		}
		return
	}
	if c.OS() == "macos" {
		c.Allow(key, agent.Services(networkServices...), "mach-lookup")
		c.Allow(key, nil, "system-socket")
	}
	const consequence = ", so what the network allows is unknown, and Sandwitness denies it all"
	switch {
	case proxy.isTrue():
		key = proxy.key()
		c.Unmodelled(agent.Key{Pos: key.Pos, Text: "features.network_proxy"}, format.Tightens)
		list, obstacle := hostList(limits)
		if obstacle == nil && !chosen.inDoubt {
			c.addHosts(key, list, limits)
			return
		}
		c.Warn(key, agent.UnmodelledKey, "the host list of Codex's proxy cannot be modelled with "+cmp.Or(obstacle, proxy).dotted()+consequence, "")
	case len(limits) > 0:
		key = limits[0].key()
		c.Warn(key, agent.UnmodelledKey, "Codex opens the whole network in spite of "+limits[0].dotted()+", as features.network_proxy is off"+consequence,
			"set network_proxy = true below [features]")
	case chosen.inDoubt:
	default:
		c.Allow(key, nil, "network*")
		return
	}
	c.Allow(key, agent.Perhaps(letThrough, notModelled, nil), "network*")
	for _, limit := range limits {
		c.noteLimit(limit)
	}
}

// noteLimit lets "diff" see a change in a setting of the proxy.
func (c *compiler) noteLimit(limit *setting) {
	if limit.name != "domains" && limit.name != "unix_sockets" {
		c.Unmodelled(limit.digestKey(), format.Changes)
		return
	}
	for _, item := range limit.children() {
		effect := format.Loosens
		if item.is("deny") {
			effect = format.Tightens
		}
		c.Unmodelled(item.key(), effect)
	}
}
