package srtformat

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// throughProxy matches the connections that the tool's proxy may make for a program.
func throughProxy(key agent.Key, name string) policy.Filter {
	return agent.Perhaps(name, "it is not known whether the proxy lets this through for "+key.Text,
		policy.Address{Remote: true, Protocol: "tcp", Port: -1})
}

// addNetwork adds the rules under "network". A host is an item of a host list, or a WebFetch rule.
func (c *compiler) addNetwork(settings layers, allowed, denied []value) {
	network := settings.in("network")
	c.addProxyKeys(network)
	c.addHosts(network, allowed, denied)
	if binding := network.strongest("allowLocalBinding"); binding.isTrue() {
		c.Allow(binding.key(), agent.AnyPort, agent.Serve)
		c.Allow(binding.key(), agent.Loopback, agent.Connect)
		c.checkLoopback(binding)
	}
	for _, port := range network.all("allowLocalPorts") {
		c.Allow(port.key(), policy.Address{Remote: true, Protocol: "ip", Localhost: true, Port: int(port.number())}, agent.Connect)
		c.checkLoopback(port)
	}
	c.addUnixSockets(network)
	for _, service := range network.all("allowMachLookup") {
		filter := policy.Text{Key: "global-name", Match: policy.Literal, Value: service.Text}
		if start, isPrefix := strings.CutSuffix(service.Text, "*"); isPrefix {
			filter.Match, filter.Value = policy.Prefix, start
		}
		c.Allow(service.key(), filter, "mach-lookup")
	}
}

func (c *compiler) checkLoopback(v value) {
	if c.OS() != macOS {
		c.Trap(v.key(), ignoredKey, c.tool+" ignores "+v.path+" on Linux, where the sandbox has a loopback of its own",
			"start the server and its client in one command")
	}
}

// addProxyKeys notes the keys that change what the proxy lets through.
func (c *compiler) addProxyKeys(network layers) {
	for _, layer := range network {
		for key, v := range layer.members {
			switch key {
			case "httpProxyPort", "socksProxyPort":
				c.Allow(v.key(), throughProxy(v.key(), v.key().Text), agent.Connect)
				c.reportUnmodelled(v, format.Changes)
			case "allowRead", "allowWrite", "askRead", "askWrite":
				for _, item := range v.items() {
					c.Allow(item.key(), throughProxy(item.key(), item.key().Text), agent.Connect)
					c.reportUnmodelled(item, format.Changes)
				}
			case "denyRead", "denyWrite", "stripResponseHeaders":
				for _, item := range v.items() {
					c.reportUnmodelled(item, format.Tightens)
				}
			case "deniedResolvedAddresses":
				for _, item := range v.items() {
					c.Unmodelled(item.key(), format.Tightens) // The host list has it too, if there is one.
				}
			case "strictAllowlist", "refuseOpaqueTunnels", "requireHostMatch":
				if v.isTrue() && !c.isIgnored(v) {
					c.reportUnmodelled(v, format.Tightens)
				}
			case "mitmProxy", "parentProxy", "tlsTerminate", "ambiguousRequestTarget", "allowPlaintextHeaderSet":
				c.reportUnmodelled(v, format.Changes)
			}
		}
	}
}

func (c *compiler) addUnixSockets(network layers) {
	all, listed := network.strongest("allowAllUnixSockets"), network.all("allowUnixSockets")
	for _, socket := range listed {
		key := socket.key()
		c.UnixSockets(key, agent.Below(c.Resolve(c.Absolute(socket.Text, socket.file.base)).Path))
		if name := path.Base(socket.Text); name == "docker.sock" || name == "podman.sock" {
			c.Escape(key)
			c.Trap(key, escape, key.Text+" lets a program start a container that can reach every file", "remove it")
		}
	}
	if all.isTrue() {
		c.UnixSockets(all.key(), nil)
	} else if len(listed) > 0 && c.OS() != macOS {
		c.Trap(listed[0].key(), ignoredKey, c.tool+" ignores "+listed[0].path+" on Linux, where it cannot tell one socket from another",
			"only allowAllUnixSockets opens a socket there")
	}
}
