package seatbelt

import (
	"fmt"
	"strings"
)

// ignoreHosts gives libsandbox our two forms, as procedures that do nothing. Their patterns may
// be computed, so they cannot be cut from the text. It adds no line, to keep the line numbers.
const ignoreHosts = `(define (allow-host . patterns) #t) (define (deny-host . patterns) #t)`

// shutRules deny all IP traffic that leaves the machine, and every way to ask for a lookup.
// Each has a filter, because a rule without one would lose to the profile's filtered rules.
const shutRules = `(deny network-outbound (require-all (remote ip "*:*") (require-not (remote ip "localhost:*"))))
(deny network-outbound (remote ip "*:53") (literal "/private/var/run/mDNSResponder"))
(deny mach-lookup (global-name "com.apple.dnssd.service"))
`

// ShutToProxy changes the program of a policy with a host list, which Seatbelt cannot enforce,
// so that a proxy on a loopback port is its only way off the machine. The loopback ports in
// shut, where the user's own proxies may be, are denied too.
func (p *Program) ShutToProxy(port uint16, shut []uint16) {
	var rules strings.Builder
	rules.WriteString(shutRules)
	for _, other := range shut {
		fmt.Fprintf(&rules, "(deny network-outbound (remote tcp \"localhost:%d\"))\n", other)
	}
	fmt.Fprintf(&rules, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
	// A profile may add rules after its own end, from %finalize, so ours are repeated after those.
	p.Source = fmt.Appendf(nil, "%s%s(define %%finalize (let ((earlier %%finalize)) (lambda () (earlier)\n%[2]s)))\n",
		afterVersion(string(p.Source), ignoreHosts), rules.String())
}
