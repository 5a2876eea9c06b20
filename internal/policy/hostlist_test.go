package policy_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func hostPolicy(t *testing.T, text string) *policy.Policy {
	t.Helper()
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "p.sb", Text: []byte("(version 1)" + text)}}, sbpl.Options{OS: "linux"})
	if err != nil {
		t.Fatal(err)
	}
	return profile.Policy
}

// Each destination is ADDRESS:PORT or NAME@ADDRESS:PORT.
func TestHostListDecidesConnections(t *testing.T) {
	for _, c := range []struct{ profile, allowed, denied string }{
		{
			`(deny-host "x.a.org" "*:22") (allow-host "*.a.org" "b.org:443") (deny network*)`,
			"y.a.org@192.0.2.1:80 z.x.a.org@[2001:db8::1]:80 b.org@192.0.2.1:443",
			"a.org@192.0.2.1:80 evila.org@192.0.2.1:80 x.a.org@192.0.2.1:80 y.a.org@192.0.2.1:22 b.org@192.0.2.1:80 192.0.2.1:443 127.0.0.1:80",
		},
		{
			`(allow-host "a.org" "10.1.0.0/16:80" "127.0.0.1:81") (allow default) (allow network-outbound (remote ip))`,
			"a.org@10.1.0.1:80 a.org@127.0.0.1:81 [::ffff:10.1.0.1]:80 127.0.0.1:80 localhost@[::1]:80",
			"a.org@10.1.0.1:81 a.org@127.0.0.1:80 a.org@0.0.0.0:80 a.org@[::ffff:169.254.0.1]:80 a.org@[fe80::1%lo]:80 a.org@[fd00::1]:80 192.0.2.1:80",
		},
		{`(allow-host "*") (deny-host "198.51.100.0/24")`, "a.org@192.0.2.1:80 192.0.2.1:80", "a.org@198.51.100.1:80 [::ffff:198.51.100.1]:80 10.0.0.1:80"},
		{`(allow-host "127.0.0.1")`, "a.org@127.0.0.1:80", "127.0.0.1:80"},
		{`(allow default) (allow-host)`, "127.0.0.1:80", "192.0.2.1:80 a.org@192.0.2.1:80"},
		{`(allow default) (deny-host "a.org")`, "127.0.0.1:80", "192.0.2.1:80 b.org@192.0.2.1:80"},
	} {
		p := hostPolicy(t, c.profile)
		for want, destinations := range map[policy.Verdict]string{policy.Allow: c.allowed, policy.Deny: c.denied} {
			for to := range strings.FieldsSeq(destinations) {
				at := strings.Index(to, "@")
				socket := policy.SocketAt(to[:max(at, 0)], netip.MustParseAddrPort(to[at+1:]))
				if got := p.Judge(policy.Connect, &policy.Subject{Socket: socket}); got.Verdict != want {
					t.Errorf("%s: %s is decided by %s, want %s", c.profile, to, got.Rule.Text, want)
				}
			}
		}
	}
}

func TestHostListDecidesLookups(t *testing.T) {
	p := hostPolicy(t, `(allow default) (allow-host "*.a.org" "b.org:443" "c.org:22" "bücher.example" "192.0.2.1") (deny-host "x.a.org" "*:22")`)
	for want, names := range map[policy.Verdict]string{
		policy.Allow: "y.a.org Y.A.ORG. b.org xn--bcher-kva.example",
		policy.Deny:  "a.org evila.org x.a.org X.a.org. c.org d.org 192.0.2.1 x.a.org\x00.a.org",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := p.JudgeLookup(name); got.Verdict != want {
				t.Errorf("%q is decided by %s, want %s", name, got.Rule.Text, want)
			}
		}
	}
	if rule := p.JudgeLookup("x.a.org").Rule; rule.Text != `(deny-host "x.a.org")` {
		t.Errorf("the denial cites %s", rule.Text)
	}
	if rest := p.WithoutHosts(); rest.NamesHosts() || rest.JudgeLookup("d.org").Verdict != policy.Allow {
		t.Error("the list is still in force without its entries")
	}
}
