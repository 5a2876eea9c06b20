package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// mostRefusals is how many different refusals a Proxy keeps.
const mostRefusals = 10

// A Proxy holds one policy's programs to its host list from a loopback port. It is for a
// system whose sandbox can shut every other way out.
type Proxy struct {
	Address netip.AddrPort
	// UserPorts are the ports of the user's own proxies that may be on this machine. The sandbox must shut them.
	UserPorts []uint16
	// Drain is for when the program has ended. It gives the connections time to pass on what was sent.
	Drain func()
	// Close ends the proxy and its connections.
	Close func()

	judge *policyJudge
}

// longestDrain bounds the wait for a server that is slow, or that ignores the end of the stream.
const longestDrain = 30 * time.Second

// Listen starts a proxy on a free port.
func Listen(p *policy.Policy, config Config) (*Proxy, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("cannot start the proxy for the host list: %w", err)
	}
	g, proxy := New(config), &Proxy{Address: netip.MustParseAddrPort(listener.Addr().String()), judge: &policyJudge{policy: p}}
	for _, upstream := range g.proxies {
		if mayBeLocal(upstream) && !slices.Contains(proxy.UserPorts, upstream.port) {
			proxy.UserPorts = append(proxy.UserPorts, upstream.port)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan struct{})
	go func() {
		defer close(served)
		g.ServeProxy(ctx, proxy.judge, listener)
	}()
	proxy.Drain = func() {
		listener.Close()
		select {
		case <-served:
		case <-time.After(longestDrain):
		}
	}
	proxy.Close = func() { cancel(); <-served }
	return proxy, nil
}

// mayBeLocal makes no lookup, so any name may be this machine's.
func mayBeLocal(d destination) bool {
	own, err := net.InterfaceAddrs()
	return d.name != "" || hosts.IsLocal(d.address) || err != nil || slices.ContainsFunc(own, func(prefix net.Addr) bool {
		return strings.HasPrefix(prefix.String(), d.address.String()+"/")
	})
}

// Environ returns an environment whose proxy variables all lead to the proxy.
func (p *Proxy) Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return hosts.NamesProxy(entry) || strings.EqualFold(name, "no_proxy") || name == "NODE_USE_ENV_PROXY"
	})
	at := p.Address.String()
	for _, variable := range [][2]string{
		{"http_proxy", "http://" + at},
		{"https_proxy", "http://" + at},
		{"all_proxy", "socks5h://" + at},
		{"no_proxy", "localhost,127.0.0.1,::1"},
	} {
		env = append(env, variable[0]+"="+variable[1], strings.ToUpper(variable[0])+"="+variable[1])
	}
	return append(env, "NODE_USE_ENV_PROXY=1") // Without it Node's fetch ignores the others.
}

// Refusals says what was refused and why, for the latest few.
func (p *Proxy) Refusals() []string {
	p.judge.mu.Lock()
	defer p.judge.mu.Unlock()
	return slices.Clone(p.judge.refusals)
}

type policyJudge struct {
	policy   *policy.Policy
	mu       sync.Mutex
	refusals []string
}

func (j *policyJudge) Allows(r Request) bool { return r.Ask(j.policy).Verdict == policy.Allow }

func (j *policyJudge) Record(r Request, allowed bool) {
	if allowed {
		return
	}
	to := destination{r.Host, r.Remote.Addr(), r.Remote.Port()}
	text := "denied " + to.String()
	rule := r.Ask(j.policy).Rule
	if _, isEntry := rule.HostPattern(); isEntry {
		text += " by " + rule.Text
	} else if r.Fault != "" {
		text = "refused a connection: " + r.Fault
	} else {
		// A name that got as far as an address is on the list, so it is the address that is missing.
		if to.address.IsValid() && j.Allows(destination{name: to.name, port: to.port}.request()) {
			to.name = ""
		}
		text += "; to allow it, add --allow-host " + cmp.Or(to.name, to.address.String())
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.refusals = append(slices.DeleteFunc(j.refusals, func(earlier string) bool { return earlier == text }), text)
	j.refusals = j.refusals[max(0, len(j.refusals)-mostRefusals):]
}
