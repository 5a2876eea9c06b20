package gateway

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// ProxyVariables returns the part of an environment that matters to [Config].
func ProxyVariables(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !hosts.NamesProxy(entry) })
}

// HasProxiesOf reports whether every proxy of the other gateway is one of ours too. If not,
// the other's word that something is a proxy must not open our list: it may be a nested sandbox's.
func (g *Gateway) HasProxiesOf(other *Gateway) bool {
	return !slices.ContainsFunc(other.proxies, func(proxy destination) bool { return !slices.Contains(g.proxies, proxy) })
}
