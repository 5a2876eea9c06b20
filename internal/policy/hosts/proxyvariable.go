package hosts

import (
	"net/url"
	"slices"
	"strings"
)

// NamesProxy reports whether an entry of the environment, NAME=VALUE, names a proxy. The three
// usual variables do with any value. Another whose name ends in _proxy may hold a switch or the
// URL of a mirror, so it must have a proxy's scheme or a port, and no path.
func NamesProxy(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	name = "_" + strings.ReplaceAll(strings.ToLower(name), "-", "_") // npm reads npm_config_https-proxy too.
	switch {
	case name == "_http_proxy" || name == "_https_proxy" || name == "_all_proxy":
		return value != ""
	case !strings.HasSuffix(name, "_proxy") || strings.HasSuffix(name, "_no_proxy"):
		return false
	}
	hasScheme := strings.Contains(value, "://")
	if !hasScheme {
		value = "http://" + value
	}
	address, err := url.Parse(value)
	return err == nil && address.Hostname() != "" && (hasScheme || address.Port() != "") && strings.Trim(address.Path, "/") == "" &&
		slices.Contains([]string{"http", "https", "socks", "socks4", "socks4a", "socks5", "socks5h"}, address.Scheme)
}
