package confine

import (
	"os"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// hostRemedy is empty unless a host list made the denial, or it was of the user's proxy, whose port leads anywhere.
func hostRemedy(event broker.Event) string {
	if _, isEntry := event.Rule.HostPattern(); isEntry {
		return "remove that entry, as a deny beats any --allow-host"
	}
	_, isUnlisted := event.Rule.Filter.(policy.Elsewhere)
	switch isProxy := isLocalProxy(event); {
	case event.Unchecked, isProxy && isUnlisted: // The second is a proxy that was asked for itself.
		return "run it without a host list"
	case event.ToProxy, isProxy:
		return "add --allow-host with the hosts that it may ask your proxy for"
	case !isUnlisted:
		return ""
	}
	var patterns load.HostPatterns
	if socket := event.Subject.Socket; socket != nil {
		patterns = socket.HostPatterns()
	}
	value := patterns.String()
	switch {
	case value == "":
		return "run it without a host list"
	case strings.Contains(value, "["): // A shell would take it for a glob.
		value = "'" + value + "'"
	}
	return "add --allow-host " + value
}

func isLocalConnection(event broker.Event) bool {
	socket := event.Subject.Socket
	return event.Operation == policy.Outbound && socket != nil && socket.Type == "SOCK_STREAM" && hosts.IsLocal(socket.Remote.Addr())
}

// usersProxies is a gateway that is only asked which addresses the environment names as proxies.
var usersProxies = sync.OnceValue(func() *gateway.Gateway { return gateway.New(gateway.Config{Env: os.Environ()}) })

func isLocalProxy(event broker.Event) bool {
	return isLocalConnection(event) && usersProxies().IsProxy(event.Subject.Socket.Remote)
}

// mayBeUnknownProxy reports whether the remedy opens a loopback port, which a file of settings may name as a proxy.
func mayBeUnknownProxy(event broker.Event) bool {
	return !event.Stricter && isLocalConnection(event) && hostRemedy(event) == ""
}
