package gateway

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// patience ends a test that would otherwise hang.
const patience = 20 * time.Second

func compile(t testing.TB, rules string) *policy.Policy {
	t.Helper()
	result, err := sbpl.Compile([]sbpl.Source{{Name: "test", Text: []byte("(version 1) (allow default)" + rules)}}, sbpl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Policy
}

// A world is a gateway with one policy, a made-up resolver, and a record of what each saw.
type world struct {
	*Gateway
	policy *policy.Policy

	mu      sync.Mutex
	zone    map[string][]string
	asked   []string
	denials []Request
}

func newWorld(t testing.TB, rules string, config Config) *world {
	t.Helper()
	w := &world{policy: compile(t, rules), zone: map[string][]string{
		"good.test.": {"192.0.2.1", "2001:db8::1"}, "also.test.": {"192.0.2.1"}, "evil.test.": {"192.0.2.1"},
		"inward.test.": {"127.0.0.1"}, "private.test.": {"10.0.0.1"}, "proxy.test.": {"10.0.0.2"},
	}}
	if config.Resolve == nil {
		config.Resolve = w.resolve
	}
	w.Gateway = New(config)
	w.hostsFile.path, w.searchDomains = "", func() []string { return []string{"corp.test"} }
	return w
}

func (w *world) resolve(_ context.Context, network, name string) (addresses []netip.Addr, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked = append(w.asked, name)
	for _, text := range w.zone[name] {
		if address := netip.MustParseAddr(text); address.Is4() == (network == "ip4") {
			addresses = append(addresses, address)
		}
	}
	if addresses == nil {
		return nil, &net.DNSError{IsNotFound: true}
	}
	return addresses, nil
}

func (w *world) Allows(r Request) bool { return r.Ask(w.policy).Verdict == policy.Allow }

func (w *world) Record(r Request, allowed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !allowed {
		w.denials = append(w.denials, r)
	}
}

func (w *world) denied() []Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.denials)
}

// route looks a name up, and asks for a connection to the first answer.
func (w *world) route(t testing.TB, name string, port uint16) Route {
	t.Helper()
	_, addresses := w.ask(t, name+".", typeA)
	if len(addresses) == 0 {
		t.Fatalf("%s has no address", name)
	}
	route, allowed := w.Route(w, netip.AddrPortFrom(netip.MustParseAddr(addresses[0]), port))
	if !allowed {
		t.Fatalf("%s is denied", name)
	}
	return route
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func addressOf(listener net.Listener) netip.AddrPort {
	return netip.MustParseAddrPort(listener.Addr().String())
}

func dial(t testing.TB, address netip.AddrPort) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp4", address.String())
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// pair returns both ends of a TCP connection.
func pair(t testing.TB) (near, far net.Conn) {
	t.Helper()
	listener := listen(t)
	defer listener.Close()
	near = dial(t, addressOf(listener))
	far, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	return near, far
}

// relayed returns the program's and the server's ends of a relayed connection.
func (w *world) relayed(t testing.TB, route Route) (program, server net.Conn) {
	t.Helper()
	program, fromProgram := pair(t)
	server, toServer := pair(t)
	var relaying sync.WaitGroup
	relaying.Go(func() { w.Relay(t.Context(), w, route, fromProgram, toServer) })
	t.Cleanup(relaying.Wait)
	return program, server
}

func send(t testing.TB, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func expect(t testing.TB, conn net.Conn, want string) {
	t.Helper()
	if got, err := readBytes(conn, len(want)); err != nil || string(got) != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}
