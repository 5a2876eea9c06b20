package gateway

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	typeA    = dnsmessage.TypeA
	typeAAAA = dnsmessage.TypeAAAA
	success  = dnsmessage.RCodeSuccess
	noName   = dnsmessage.RCodeNameError
)

func query(t testing.TB, name string, kind dnsmessage.Type) []byte {
	t.Helper()
	packed, err := (&dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 7},
		Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}},
	}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func (w *world) ask(t testing.TB, name string, kind dnsmessage.Type) (code dnsmessage.RCode, addresses []string) {
	t.Helper()
	var reply dnsmessage.Message
	packed := w.Answer(t.Context(), w, query(t, name, kind))
	if err := reply.Unpack(packed); err != nil || len(packed) > 512 || reply.ID != 7 || reply.Questions[0].Name.String() != name {
		t.Fatalf("%s: got %v, %v", name, reply, err)
	}
	for _, answer := range reply.Answers {
		switch body := answer.Body.(type) {
		case *dnsmessage.AResource:
			addresses = append(addresses, netip.AddrFrom4(body.A).String())
		case *dnsmessage.AAAAResource:
			addresses = append(addresses, netip.AddrFrom16(body.AAAA).String())
		}
	}
	return reply.RCode, addresses
}

func TestAnswers(t *testing.T) {
	for _, test := range []struct {
		name                    string
		kind                    dnsmessage.Type
		code                    dnsmessage.RCode
		answer, asked, recorded string
	}{
		{"GoOd.Test.", typeA, success, "192.0.2.1", "good.test.", ""},
		{"good.test.", typeAAAA, success, "2001:db8::1", "good.test.", ""},
		{"also.test.", typeAAAA, success, "", "also.test.", ""},
		{"gone.wild.test.", typeA, noName, "", "gone.wild.test.", ""},
		{"good.test.", dnsmessage.TypeTXT, success, "", "", ""},
		{"evil.test.", typeA, noName, "", "", "evil.test"},
		{"evil.test.", dnsmessage.TypeTXT, noName, "", "", "evil.test"},
		{"evilwild.test.", typeA, noName, "", "", "evilwild.test"},
		{"good.test.corp.test.", typeA, noName, "", "", ""},
		{"1.2.0.192.in-addr.arpa.", dnsmessage.TypePTR, noName, "", "", ""},
		{"a\x00b.wild.test.", typeA, noName, "", "", ""},
		{"inward.test.", typeA, success, "", "inward.test.", "inward.test"},
		{"localhost.", typeA, success, "127.0.0.1", "", ""},
		{"fixed.wild.test.", typeA, success, "198.19.0.1", "", ""},
		{"fixed.wild.test.", typeAAAA, success, "", "", ""},
		{"proxy.test.", typeA, success, "10.0.0.2", "proxy.test.", ""},
	} {
		w := newWorld(t, `(allow-host "good.test" "also.test" "inward.test" "*.wild.test")`, Config{
			Fixed: map[string]netip.AddrPort{"fixed.wild.test": {}}, Env: []string{"HTTPS_PROXY=proxy.test:3128"},
		})
		code, addresses := w.ask(t, test.name, test.kind)
		var recorded string
		for _, denial := range w.denied() {
			recorded += denial.Host
		}
		if asked := strings.Join(slices.Compact(w.asked), " "); code != test.code || strings.Join(addresses, " ") != test.answer ||
			asked != test.asked || recorded != test.recorded {
			t.Errorf("%+v: got %v %v, the resolver saw %q, and the log %q", test, code, addresses, asked, recorded)
		}
	}
}

func TestRoutes(t *testing.T) {
	const list = `(allow-host "good.test:443" "also.test:80" "private.test" "inward.test" "fixed.test")`
	listener := netip.MustParseAddrPort("127.0.0.1:9")
	w := newWorld(t, list, Config{Fixed: map[string]netip.AddrPort{"fixed.test": listener}})
	check := func(address string, want bool) {
		t.Helper()
		if _, got := w.Route(w, netip.MustParseAddrPort(address)); got != want {
			t.Errorf("%s: allowed is %v", address, got)
		}
	}
	check("192.0.2.1:443", false)
	for _, name := range []string{"good.test.", "also.test.", "private.test."} {
		w.ask(t, name, typeA)
	}
	check("192.0.2.1:443", true)
	check("192.0.2.1:80", true)
	check("[::ffff:192.0.2.1]:443", true)
	check("192.0.2.1:22", false)
	check("10.0.0.1:443", false)
	if route := w.route(t, "fixed.test", 443); route.Dial != listener {
		t.Errorf("the fixed name leads to %v", route.Dial)
	}

	w.zone["good.test."] = []string{"192.0.2.2"}
	w.route(t, "good.test", 443)
	check("192.0.2.1:443", true) // The program may have kept the old answer.

	w = newWorld(t, list+`(allow-host "10.0.0.0/8" "127.0.0.1:80")`, Config{})
	w.route(t, "private.test", 443)
	w.route(t, "inward.test", 80)
}

func TestGoverns(t *testing.T) {
	w := newWorld(t, `(allow-host)`, Config{Env: []string{"http_proxy=http://u:p@localhost:3128/", "ALL_PROXY=socks5h://127.0.0.1"}})
	for address, want := range map[string]bool{
		"192.0.2.1:80": true, "127.0.0.1:80": false, "[::1]:3128": true, "0.0.0.0:3128": true, "127.0.0.2:1080": true,
	} {
		if got := w.Governs(netip.MustParseAddrPort(address)); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
	if _, allowed := w.Route(w, netip.MustParseAddrPort("192.0.2.1:3128")); allowed {
		t.Error("another machine passes for the proxy")
	}
}

func TestHostsFile(t *testing.T) {
	w := newWorld(t, `(allow-host "short")`, Config{})
	w.hostsFile.path = filepath.Join(t.TempDir(), "hosts")
	for _, address := range []string{"192.0.2.7", "192.0.2.77"} {
		if err := os.WriteFile(w.hostsFile.path, []byte("nonsense\n"+address+" long.test Short # x\n192.0.2.8 other # short\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, allowed := w.Route(w, netip.MustParseAddrPort(address+":80")); !allowed {
			t.Errorf("%s is denied", address)
		}
		if _, got := w.ask(t, "short.", typeA); !slices.Equal(got, []string{address}) || w.asked != nil {
			t.Errorf("got %v, and the resolver saw %v", got, w.asked)
		}
	}
	if _, allowed := w.Route(w, netip.MustParseAddrPort("192.0.2.8:80")); allowed {
		t.Error("another entry is allowed")
	}
}

func TestNameTableIsBounded(t *testing.T) {
	var table nameTable
	used, idle := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	table.add(idle, "idle")
	for n := range 2 * namesPerAddress {
		table.add(used, fmt.Sprint("n", n))
	}
	address := netip.MustParseAddr("2001:db8::")
	for n := range 4 * generationSize {
		address = address.Next()
		if table.add(address, "x"); n%(generationSize/2) == 0 {
			table.names(used)
		}
	}
	if size := len(table.young) + len(table.old); size > 2*generationSize || len(table.names(used)) != namesPerAddress || table.names(idle) != nil {
		t.Errorf("%d addresses, used %v, idle %v", size, table.names(used), table.names(idle))
	}
}

// Go's resolver talks over a pipe to one that misbehaves for some names.
func TestBadResolver(t *testing.T) {
	stalled := make(chan struct{}, 8)
	serve := func(conn net.Conn) {
		defer conn.Close()
		var message dnsmessage.Message
		size, _ := readBytes(conn, 2)
		if packed, err := readBytes(conn, int(binary.BigEndian.Uint16(size))); err != nil || message.Unpack(packed) != nil {
			return
		}
		name := message.Questions[0].Name
		message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
		for n := range 2000 {
			message.Answers = append(message.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET},
				Body:   &dnsmessage.AResource{A: [4]byte{198, 18, byte(n >> 8), byte(n)}},
			})
		}
		packed, _ := message.Pack()
		switch name.String() {
		case "slow.test.":
			stalled <- struct{}{}
			_, _ = io.Copy(io.Discard, conn)
		case "cut.test.":
			packed = packed[:30]
		}
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packed))), packed...))
	}
	resolver := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go serve(far)
		return near, nil
	}}
	w := newWorld(t, `(allow-host "*.test")`, Config{Resolve: resolver.LookupNetIP})
	ctx, cancel := context.WithCancel(t.Context())
	slow, slowQuery := make(chan []byte), query(t, "slow.test.", typeA)
	go func() { slow <- w.Answer(ctx, w, slowQuery) }()
	<-stalled
	if code, got := w.ask(t, "cut.test.", typeA); code != dnsmessage.RCodeServerFailure {
		t.Errorf("a cut answer gives %v %v", code, got)
	}
	if code, got := w.ask(t, "huge.test.", typeA); code != success || len(got) != mostAddresses {
		t.Errorf("a huge answer gives %v %v", code, got)
	}
	cancel()
	var reply dnsmessage.Message
	if err := reply.Unpack(<-slow); err != nil || reply.RCode != dnsmessage.RCodeServerFailure {
		t.Errorf("no answer gives %v, %v", reply, err)
	}
}

func TestLookupsOverAStream(t *testing.T) {
	w := newWorld(t, `(allow-host "good.test")`, Config{})
	program, far := pair(t)
	go w.ServeLookups(t.Context(), w, far)
	framed := func(message []byte) string {
		return string(binary.BigEndian.AppendUint16(nil, uint16(len(message)))) + string(message)
	}
	good, evil := query(t, "good.test.", typeA), query(t, "evil.test.", typeA)
	send(t, program, framed(good)+framed(evil)+framed([]byte("junk")))
	want := framed(w.Answer(t.Context(), w, good)) + framed(w.Answer(t.Context(), w, evil))
	if got, err := io.ReadAll(program); err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzAnswer(f *testing.F) {
	two := append(query(f, "good.test.", typeA), query(f, "evil.test.", typeA)[12:]...)
	two[5] = 2
	for _, seed := range [][]byte{query(f, "good.test.", typeAAAA), query(f, "evil.test.", typeA), two, nil} {
		f.Add(seed)
	}
	w := newWorld(f, `(allow-host "good.test")`, Config{})
	f.Fuzz(func(t *testing.T, message []byte) {
		w.asked, w.denials = nil, nil
		if reply := w.Answer(t.Context(), w, message); reply != nil && (len(reply) > 512 || new(dnsmessage.Message).Unpack(reply) != nil) {
			t.Errorf("the reply is %q", reply)
		}
		if slices.ContainsFunc(w.asked, func(name string) bool { return name != "good.test." }) {
			t.Errorf("the resolver saw %q", w.asked)
		}
	})
}
