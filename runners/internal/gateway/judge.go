package gateway

import (
	"cmp"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A Request is a lookup or a TCP connection that the program wants.
type Request struct {
	// Lookup asks whether Host may be looked up. If Remote has an address, it asks whether the
	// answer may hold that address.
	Lookup bool
	// Host is the normalized name, or empty for a connection to a bare address.
	Host string
	// Remote has a port but no address when a proxy is asked for a name.
	Remote netip.AddrPort
	// ToProxy says that Host or Remote is the user's proxy. A host list need not name that,
	// since it binds what is asked of the proxy.
	ToProxy bool
	// ProxyName is what the environment calls the proxy at Remote. It can only get it denied.
	ProxyName string
	// Fault, if set, is why the gateway refuses whatever the list says, such as a malformed request.
	Fault string
}

// A Judge speaks for all the policies that bind one program. It is called from many goroutines.
type Judge interface {
	// Allows must not log, since the gateway may try several names for one connection.
	Allows(Request) bool
	// Record is told each outcome once, for the log. If it is a denial, the gateway refuses.
	Record(r Request, allowed bool)
}

// Ask gives one policy's decision on the request.
func (r Request) Ask(p *policy.Policy) policy.Decision {
	switch {
	case r.Fault != "":
		return builtIn(policy.Deny, r.Fault)
	case r.ToProxy && p.NamesHosts():
		return r.askForProxy(p)
	case r.Lookup && r.Remote.Addr().IsValid() && p.NamesHosts():
		return r.askOnSomePort(p)
	case r.Lookup:
		return p.JudgeLookup(r.Host)
	}
	socket := policy.SocketTo(r.Host, r.Remote.Port())
	if socket.Remote = r.Remote; r.Remote.Addr().Is6() {
		socket.Domain = "AF_INET6"
	}
	return p.Judge(policy.Connect, &policy.Subject{Socket: socket})
}

// askOnSomePort allows an address in an answer if the list allows a connection to it on any port.
func (r Request) askOnSomePort(p *policy.Policy) (decision policy.Decision) {
	for _, rule := range p.HostRules() {
		pattern, _ := rule.HostPattern()
		connect := Request{Host: r.Host, Remote: netip.AddrPortFrom(r.Remote.Addr(), pattern.Port)}
		if decision = connect.Ask(p); decision.Verdict == policy.Allow {
			break
		}
	}
	return decision
}

func builtIn(verdict policy.Verdict, why string) policy.Decision {
	rule := &policy.Rule{Verdict: verdict, Operation: policy.Outbound, Text: "; built in: " + why}
	return policy.Decision{Verdict: verdict, Rule: rule, Operation: policy.Outbound}
}

// decide judges a request and records the outcome.
func decide(judge Judge, r Request) bool {
	allowed := judge.Allows(r)
	judge.Record(r, allowed)
	return allowed
}

// A destination is a port, with a normalized name, an address or both.
type destination struct {
	name    string
	address netip.Addr
	port    uint16
}

func (d destination) String() string {
	return net.JoinHostPort(cmp.Or(d.name, d.address.String()), strconv.Itoa(int(d.port)))
}

func (d destination) request() Request {
	return Request{Host: d.name, Remote: netip.AddrPortFrom(d.address, d.port)}
}

// parseHost reads a name, or an address without brackets. A proxy gets the text as it was sent, so
// this refuses what would be dropped or changed before it is judged: a zone, and all but ASCII.
func parseHost(host string, port uint16) (destination, error) {
	if strings.ContainsFunc(host, func(r rune) bool { return r == '%' || r > unicode.MaxASCII }) {
		return destination{}, fault("the program asked for a host with a zone, or for a name that is not in its xn-- form")
	}
	if port == hosts.DNSPort {
		return destination{}, fault("a tunnel to port 53 could carry the lookup of any name")
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return destination{address: hosts.Plain(address), port: port}, nil
	}
	name, err := hosts.Normalize(host)
	if err != nil {
		return destination{}, fault("the program asked for something that is no host name")
	}
	return destination{name: name, port: port}, nil
}
