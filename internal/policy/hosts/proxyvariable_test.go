package hosts

import "testing"

func TestNamesProxy(t *testing.T) {
	for entry, want := range map[string]bool{
		"http_proxy=proxy": true, "http_proxy=": false,
		"npm_config_proxy=http://127.0.0.1:3128": true, "NPM_CONFIG_HTTPS_PROXY=http://u:p@proxy.test/": true,
		"npm_config_https-proxy=proxy.test:3128": true, "Ftp_Proxy=SOCKS5://[::1]": true,
		"no_proxy=localhost:3128": false, "YARN_NO_PROXY=localhost:3128": false, "GOPROXY=https://mirror.test": false,
		"npm_config_proxy=false": false, "NODE_USE_ENV_PROXY=1": false,
		"MIRROR_PROXY=https://mirror.test/packages": false, "BUS_PROXY=unix:///run/bus": false,
	} {
		if got := NamesProxy(entry); got != want {
			t.Errorf("%s: got %v", entry, got)
		}
	}
}
