package seatbelt

import (
	"net/netip"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// The model stands in for libsandbox.
func TestShutToProxy(t *testing.T) {
	const list = `(allow-host (string-append "example" ".org")) (deny-host "192.0.2.9") (allow-host)`
	const open = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
		(allow mach-lookup (global-name "com.apple.dnssd.service"))`
	for name, test := range map[string]struct {
		profile  string
		loopback policy.Verdict
	}{
		"open by default": {`(version 1) (allow default)` + list, policy.Allow},
		"open by rule":    {`(version 1) (deny default)` + list + open + " ; no newline", policy.Allow},
		"open at the end": {`(version 1) (deny default) (define (%finalize) ` + open + `)` + list, policy.Allow},
		"shut":            {`(version 1) (deny default) (deny network-outbound (remote ip "*:*"))` + list, policy.Deny},
	} {
		t.Run(name, func(t *testing.T) {
			p, program, err := link(fragments(test.profile), format.Environment{})
			if err != nil || p.Fault() != nil {
				t.Fatal(err, p.Fault())
			}
			program.ShutToProxy(4000, []uint16{3128})
			again, err := sbpl.Compile(fragments(string(program.Source)), sbpl.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if again.Policy.NamesHosts() {
				t.Error("libsandbox is left with a host list")
			}
			check := func(operation policy.Operation, subject policy.Subject, want policy.Verdict) {
				t.Helper()
				if got := again.Policy.Decide(operation, &subject); got.Verdict != want {
					t.Errorf("%+v %+v: got %v by %s", subject, subject.Socket, got.Verdict, got.Rule.Text)
				}
			}
			to := func(kind, address string) policy.Subject {
				socket := &policy.Socket{Domain: "AF_INET", Type: kind, Remote: netip.MustParseAddrPort(address)}
				if socket.Remote.Addr().Is6() {
					socket.Domain = "AF_INET6"
				}
				return policy.Subject{Socket: socket}
			}
			check(policy.Outbound, to("SOCK_STREAM", "127.0.0.1:4000"), policy.Allow)
			check(policy.Outbound, to("SOCK_STREAM", "127.0.0.1:8080"), test.loopback)
			check(policy.Outbound, to("SOCK_STREAM", "127.0.0.1:3128"), policy.Deny)
			for _, address := range []string{"192.0.2.1:443", "192.0.2.1:4000", "[2001:db8::1]:443", "[::ffff:192.0.2.1]:80", "127.0.0.1:53"} {
				check(policy.Outbound, to("SOCK_STREAM", address), policy.Deny)
				check(policy.Outbound, to("SOCK_DGRAM", address), policy.Deny)
			}
			check(policy.Outbound, policy.Subject{Path: "/private/var/run/mDNSResponder"}, policy.Deny)
			check("mach-lookup", policy.Subject{NameKind: "global-name", Name: "com.apple.dnssd.service"}, policy.Deny)
		})
	}
}
