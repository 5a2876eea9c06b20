package apps

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// resolverSockets lead to services that would put a name on the network for the program.
var resolverSockets = []string{
	"/private/var/run/mDNSResponder", "/run/systemd/resolve/io.systemd.Resolve", "/run/nscd/socket",
}

// noNetworkRules deny all IP traffic. A host list outranks other rules, so each of its entries is denied too.
func noNetworkRules(model *policy.Policy) []syntax.Expr {
	rules := []syntax.Expr{
		syntax.Rule(policy.Deny, policy.Outbound, "(remote ip)"),
		syntax.Rule(policy.Deny, "network-inbound", "network-bind", "(local ip)"),
	}
	for _, path := range resolverSockets {
		if model.Judge(policy.Connect, &policy.Subject{Path: path}).Verdict != policy.Deny {
			rules = append(rules, syntax.Rule(policy.Deny, policy.Outbound, syntax.Form("literal", syntax.String(path))))
		}
	}
	for _, rule := range model.HostRules() {
		if pattern, _ := rule.HostPattern(); rule.Verdict == policy.Allow && !rule.IsEmptyList() {
			rules = append(rules, syntax.Form("deny-host", syntax.String(pattern.String())))
		}
	}
	return rules
}

func portRules(port uint16) []syntax.Expr {
	address := syntax.String(fmt.Sprintf("localhost:%d", port))
	// On Linux the scopes add what localhost leaves out, such as the ::ffff:127.0.0.1 that Java uses.
	within := func(end syntax.Expr, scope policy.Scope) syntax.Expr {
		return syntax.Form("require-all", syntax.Form(end, "tcp", syntax.String(fmt.Sprintf("*:%d", port))), syntax.Filter(scope))
	}
	return []syntax.Expr{
		syntax.Rule(policy.Allow, policy.Outbound, syntax.Form("remote", "tcp", address), within("remote", policy.RemoteMachine)),
		syntax.Rule(policy.Allow, "network-inbound", "network-bind", syntax.Form("local", "tcp", address), within("local", policy.LocalLoopback)),
	}
}
