package learn

import (
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// subject reads what the line is about.
func (line recordLine) subject(operation policy.Operation) (policy.Subject, error) {
	if operation == "system-socket" {
		// The target is the domain, the type and the protocol.
		socket := &policy.Socket{}
		_, err := fmt.Sscan(line.Target, &socket.Domain, &socket.Type, &socket.Protocol)
		return policy.Subject{Socket: socket}, err
	}
	// A proxy is asked for a name, so the target has no address.
	if named, err := hosts.Parse(line.Target); err == nil && line.Host != "" && named.Name == line.Host {
		return policy.Subject{Socket: policy.SocketTo(named.Name, named.Port)}, nil
	}
	subject, _, err := policy.ParseSubject(operation, line.Kind, line.Target)
	if subject.Socket != nil {
		subject.Socket.Host = line.Host
	}
	return subject, err
}

func hasProxyVariable() bool { return slices.ContainsFunc(os.Environ(), hosts.NamesProxy) }

func (a access) isLookup() bool {
	return a.operation == policy.Outbound && a.subject.Socket != nil && a.subject.Socket.Remote.Port() == hosts.DNSPort
}

func (a access) goesElsewhere() bool {
	return a.operation == policy.Outbound && a.subject.Socket.GoesElsewhere()
}

func (a access) isStream() bool { return a.subject.Socket.Type == "SOCK_STREAM" }

func (a access) withoutName() access {
	a.subject.Socket = new(*a.subject.Socket)
	a.subject.Socket.Host = ""
	return a
}

// onlySortsAddresses reports whether an access is getaddrinfo's, which connects a UDP socket
// to each answer to learn its route, and sends nothing.
func (r *Run) onlySortsAddresses(a access) bool {
	name := a.subject.HostName()
	connected := func(other access) bool { return other.subject.HostName() == name && other.isStream() }
	port := a.subject.Socket.Remote.Port()
	return !a.isStream() && (port == 0 || name != "" && (port == math.MaxUint16 || slices.ContainsFunc(r.accesses, connected)))
}

// splitByHostList returns the peers that a host list is to allow, and the accesses that are left
// for other rules. A list answers lookups itself, so those are in neither.
func (r *Run) splitByHostList(base *policy.Policy) (peers, rest []access) {
	for _, a := range r.accesses {
		switch {
		case a.isLookup():
		case !a.goesElsewhere():
			rest = append(rest, a)
		case r.onlySortsAddresses(a):
		case hosts.IsLocal(a.subject.Socket.Remote.Addr()):
			// The list lets the name be looked up, and the other rules decide the connection.
			peers, rest = append(peers, a), append(rest, a.withoutName())
		default:
			peers = append(peers, a)
		}
	}
	switch {
	case base.NamesHosts():
		return peers, rest
	case len(peers) == 0:
	case r.behindProxy:
		r.note("the environment names a proxy, which hides the hosts, so their ports are allowed on every host")
	case opensEveryHost(base):
		r.note("the profile allows a port on every host, which a host list would shut, so no host is named")
	default:
		return peers, rest
	}
	return nil, slices.DeleteFunc(slices.Clone(r.accesses), func(a access) bool { return a.goesElsewhere() && !a.isLookup() && r.onlySortsAddresses(a) })
}

// opensEveryHost reports whether some port but DNS's is open to a host that no rule names.
// Ports that no rule names are all decided alike, so one of them stands for the rest.
func opensEveryHost(model *policy.Policy) bool {
	named := map[int]bool{hosts.DNSPort: true}
	for _, rule := range model.Deciders(policy.Outbound) {
		for _, leaf := range policy.Leaves(rule.Filter) {
			if address, ok := leaf.Filter.(policy.Address); ok && address.Port > 0 {
				named[address.Port] = true
			}
		}
	}
	other := 1
	for named[other] {
		other++
	}
	named[other] = true
	for port := range named {
		subject := policy.Subject{Socket: policy.SocketTo("example.org", uint16(port))}
		if port != hosts.DNSPort && model.Decide(policy.Outbound, &subject).Verdict == policy.Allow {
			return true
		}
	}
	return false
}

// hostList writes an entry for each peer that base does not allow. It also returns those peers.
func (r *Run) hostList(peers []access, base, limits *policy.Policy) (text string, wanted []access) {
	var patterns []syntax.Expr
	for _, a := range peers {
		if base.NamesHosts() && base.Decide(a.operation, &a.subject).Verdict == policy.Allow {
			continue
		}
		entries := a.subject.Socket.HostPatterns()
		if limits != nil {
			// What a list merely lacks is denied by a rule that has no line.
			if decision := limits.Decide(a.operation, &a.subject); decision.Verdict != policy.Allow && decision.Rule.Pos.Line != 0 {
				r.note("left out the host %s, which is denied by %s", entries[0], cite(decision.Rule))
				continue
			}
		}
		if len(entries) > 1 {
			r.note("%s led to %s, which is not on the internet, so that address is listed too", entries[0], entries[1])
		}
		for _, pattern := range entries {
			patterns = appendNew(patterns, syntax.String(pattern.String()))
		}
		wanted = append(wanted, a)
	}
	if patterns == nil {
		return "", nil
	}
	slices.Sort(patterns)
	return syntax.Append("", "", syntax.Comment("Hosts that it may look up and reach"), syntax.Wrap(syntax.Form("allow-host", patterns...))), wanted
}
