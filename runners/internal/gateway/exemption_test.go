package gateway

import (
	"net/netip"
	"strings"
	"testing"
)

func TestWhenTheUsersProxyIsShut(t *testing.T) {
	const good = `(allow-host "good.test")`
	for _, test := range []struct {
		list              string
		looksUp, connects bool
	}{
		{good, true, true},
		{good + `(deny-host "evil.test" "good.test:80" "proxy.test:80" "10.0.0.3")`, true, true},
		{`(allow-host "*.a.test") (deny-host "a.test" "*.b.a.test")`, true, true},
		{`(allow-host "192.0.2.0/24") (deny-host "192.0.2.0/25")`, true, true},
		{`(allow-host)`, false, false},
		{`(deny-host "evil.test")`, false, false},
		{good + `(deny-host "*")`, false, false},
		{good + `(deny-host "good.test")`, false, false},
		{`(allow-host "*.b.a.test" "192.0.2.1") (deny-host "*.a.test" "192.0.2.0/24")`, false, false},
		{good + `(deny-host "proxy.test")`, false, false},
		{good + `(deny-host "proxy.test:3128")`, true, false},
		{good + `(deny-host "10.0.0.2")`, true, false},
	} {
		w := newWorld(t, test.list, Config{Env: []string{"https_proxy=proxy.test:3128"}, LooksUpProxies: true})
		w.ask(t, "proxy.test.", typeA)
		if looksUp := len(w.asked) > 0; looksUp != test.looksUp || looksUp != (len(w.denied()) == 0) {
			t.Errorf("%s: the resolver saw %v, and the log has %v", test.list, w.asked, w.denied())
		}
		before := len(w.denied())
		if _, connects := w.Route(w, netip.MustParseAddrPort("10.0.0.2:3128")); connects != test.connects || connects != (len(w.denied()) == before) {
			t.Errorf("%s: connects is %v, and the log has %v", test.list, connects, w.denied())
		}
	}
}

func TestOurProxyAvoidsADeniedOne(t *testing.T) {
	users, _ := startProxy(t, proxyList, Config{Fixed: sites(t)})
	for denied, want := range map[string]string{"127.0.0.2": "plain.test / body", "127.0.0.1": "does not allow " + users.Address.String()} {
		proxy, _ := startProxy(t, proxyList+`(deny-host "`+denied+`")`, Config{Env: []string{"http_proxy=" + users.Address.String()}})
		if got := post(proxy, "http", "http://plain.test", ""); !strings.Contains(got, want) {
			t.Errorf("with %s denied, got %q", denied, got)
		}
	}
}
