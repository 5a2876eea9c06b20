package gateway

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/http2/hpack"
)

// hello returns the records with which Go's TLS client starts.
func hello(t testing.TB, name string) string {
	t.Helper()
	near, far := net.Pipe()
	defer far.Close()
	go func() { _ = tls.Client(near, &tls.Config{ServerName: name}).Handshake() }()
	records := make([]byte, longestMessage)
	n, err := far.Read(records)
	if err != nil {
		t.Fatal(err)
	}
	return string(records[:n])
}

// inSmallRecords splits one record into records of three bytes.
func inSmallRecords(record string) string {
	var records []byte
	for part := range slices.Chunk([]byte(record[recordHeaderSize:]), 3) {
		records = append(append(records, recordHandshake, 3, 1, 0, byte(len(part))), part...)
	}
	return string(records)
}

// h2c returns a connection's requests. Each has padding, a priority and a CONTINUATION frame.
func h2c(authorities ...string) string {
	frame := func(kind, flags byte, body string) string {
		return string([]byte{0, 0, byte(len(body)), kind, flags, 0, 0, 0, 1}) + body
	}
	var block bytes.Buffer
	encoder, text := hpack.NewEncoder(&block), http2Line+"\r\n\r\n"+http2PrefaceEnd+frame(4, 0, "")
	for _, authority := range authorities {
		_ = encoder.WriteField(hpack.HeaderField{Name: ":method", Value: "GET"})
		_ = encoder.WriteField(hpack.HeaderField{Name: ":authority", Value: authority})
		text += frame(frameHeaders, flagPadded|flagPriority, "\x02"+"12345"+string(block.Next(1))+"pp")
		text += frame(frameContinuation, flagEndHeaders, string(block.Next(block.Len()))) + frame(0, 0, "data")
	}
	return text
}

func get(target, host string, fields ...string) string {
	return strings.Join(append([]string{"GET " + target + " HTTP/1.1", "Host: " + host}, fields...), "\r\n") + "\r\n\r\n"
}

func connectTo(authority string) string {
	return fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", authority)
}

func socksTo(name string) string {
	return "\x05\x01\x00\x03" + string([]byte{byte(len(name))}) + name + "\x01\xbb"
}

// A stream is what a program sends: a part that must reach the server, and then one that must be
// refused, for the denied name or else as a fault.
type stream struct{ passes, refused, denied string }

func directStreams(t testing.TB) map[string]stream {
	t.Helper()
	good, evil := get("/", "good.test"), get("/", "evil.test")
	goodHello, evilHello := hello(t, "good.test"), hello(t, "evil.test")
	const chunked, changeCipher = "Transfer-Encoding: chunked", "\x14\x03\x03\x00\x01\x01"
	upgrade := get("/", "good.test", "Upgrade: websocket")
	return map[string]stream{
		"TLS":                     {goodHello + changeCipher + "\x17\x03\x03\x00\x02hi", "", ""},
		"TLS 1.2 resumed":         {goodHello + changeCipher + "\x16\x03\x03\x00\x06\x01crypt", "", ""},
		"TLS in small records":    {inSmallRecords(goodHello), "", ""},
		"TLS with no name":        {hello(t, "192.0.2.1"), "", ""},
		"TLS, other":              {"", evilHello, "evil.test"},
		"TLS, other, small":       {"", inSmallRecords(evilHello), "evil.test"},
		"TLS, other on retry":     {goodHello + changeCipher, inSmallRecords(evilHello), "evil.test"},
		"TLS after an alert":      {"", "\x15\x03\x01\x00\x02\x01\x5a" + evilHello, ""},
		"TLS, odd version":        {"", "\x16\x00" + evilHello[2:], "evil.test"},
		"TLS, endless":            {"", strings.Repeat("\x16\x03\x01\x00\x00", longestMessage/4), ""},
		"TLS, NUL":                {"", hello(t, "good.test\x00.evil.test"), ""},
		"STARTTLS":                {"EHLO me\r\nSTARTTLS\r\n" + goodHello, "", ""},
		"STARTTLS, other":         {"EHLO me\r\nSTARTTLS\r\n", evilHello, "evil.test"},
		"ssh":                     {"SSH-2.0-OpenSSH_9.6 Debian\r\n\x00\x00\x05\xdc\x04\x14", "", ""},
		"git":                     {"002agit-upload-pack /x\x00host=good.test\x00", "", ""},
		"one byte":                {"\x16", "", ""},
		"a long word":             {strings.Repeat("a", longestMessage+9), "", ""},
		"HTTP":                    {good + get("/", "GOOD.test.:443") + get("http://also.test", "also.test") + get("/", "192.0.2.1"), "", ""},
		"HTTP with bare newlines": {"GET / HTTP/1.0\nHost: good.test\n\n", "", ""},
		"HTTP in a body":          {get("/", "good.test", fmt.Sprint("Content-Length: ", len(evil))) + evil + good, "", ""},
		"HTTP after a long body":  {get("/", "good.test", "Content-Length: 200000") + strings.Repeat("a", 200000), evil, "evil.test"},
		"HTTP in a chunk":         {get("/", "good.test", chunked) + fmt.Sprintf("%x;a=b\r\n%s\r\n0\r\nA: b\r\n\r\n", len(evil), evil), evil, "evil.test"},
		"HTTP, other":             {"", evil, "evil.test"},
		"HTTP, other address":     {"", get("/", "192.0.2.9"), ""},
		"HTTP, other kept alive":  {good, evil, "evil.test"},
		"HTTP, other in the URI":  {"", get("http://evil.test/", "good.test"), "evil.test"},
		"HTTP, two hosts":         {"", get("/", "good.test", "hOsT:evil.test"), "evil.test"},
		"HTTP after empty lines":  {strings.Repeat("\r\n", 2*linesWatched), evil, "evil.test"},
		"HTTP, CONNECT":           {"", connectTo("evil.test:443"), "evil.test"},
		"HTTP 0.9":                {"", "GET http://evil.test/\r\n", ""},
		"HTTP, a user":            {"", get("http://good.test:80@evil.test/", "good.test"), ""},
		"HTTP, odd spaces":        {"", " GET\t/  http/1.1\r\nHost: evil.test\r\n\r\n", ""},
		"HTTP, a folded line":     {"", get("/", "good.test", " .evil.test"), ""},
		"HTTP, a bare return":     {"", get("/", "good.test", "A: b\rHost: evil.test"), ""},
		"HTTP, mixed line ends":   {"", get("/", "good.test", "A: b\nContent-Length: 99"), ""},
		"HTTP, two lengths":       {"", get("/", "good.test", chunked, "Content-Length: 5"), ""},
		"HTTP, a signed length":   {"", get("/", "good.test", "Content-Length: +5"), ""},
		"HTTP, a bad chunk":       {get("/", "good.test", chunked), "5;\nx\r\n", ""},
		"HTTP, a long head":       {"", get("/", "good.test", "A: "+strings.Repeat("a", longestMessage)), ""},
		"HTTP, a long line":       {"", get("/"+strings.Repeat("a", longestMessage), "evil.test"), ""},
		"WebSocket":               {upgrade + "\x81\x02hi", "", ""},
		"WebSocket declined":      {upgrade, evil, "evil.test"},
		"h2c":                     {h2c("good.test", "good.test", "also.test"), "", ""},
		"h2c, other":              cutAtLastRequest(upgrade + h2c("good.test", "evil.test")),
	}
}

func cutAtLastRequest(text string) stream {
	start := strings.LastIndex(text, "pp\x00\x00") + len("pp")
	return stream{text[:start], text[start:], "evil.test"}
}

func proxyStreams(t testing.TB) map[string]stream {
	t.Helper()
	const greeting, login = "\x05\x02\x00\x02", "\x01\x01u\x02pw"
	good, tunnel := get("http://good.test/", "good.test"), connectTo("good.test:443")
	return map[string]stream{
		"plain":                {good + good, get("http://evil.test/", "good.test"), "evil.test"},
		"plain, other Host":    {"", get("http://good.test/", "evil.test"), "evil.test"},
		"plain, Host's port":   {"", get("http://also.test:443/", "also.test:22"), "also.test"},
		"plain, a false query": {"", get("http://good.test?@evil.test/", "good.test"), ""},
		"plain, not ASCII":     {"", get("http://go\u00adod.test/", "good.test"), ""},
		"SOCKS5, not ASCII":    {greeting, socksTo("go\u00adod.test"), ""},
		"SOCKS5, a zone":       {greeting, socksTo("::ffff:192.0.2.1%.evil.test"), ""},
		"a path alone":         {"", get("/", "good.test"), ""},
		"tunnel":               {tunnel + hello(t, "good.test"), "", ""},
		"tunnel, other":        {"", connectTo("evil.test:443"), "evil.test"},
		"tunnel, other port":   {"", connectTo("also.test:22"), "also.test"},
		"tunnel, an address":   {"", connectTo("192.0.2.9:443"), ""},
		"tunnel to loopback":   {"", connectTo("127.0.0.1:22"), "127.0.0.1"},
		"tunnel, other TLS":    {tunnel, hello(t, "evil.test"), "evil.test"},
		"tunnel, asked again":  {tunnel + tunnel, connectTo("evil.test:443"), "evil.test"},
		"tunnel, then plain":   {connectTo("also.test:443"), get("http://also.test:22/", "also.test"), "also.test"},
		"TLS to the proxy":     {"", hello(t, "good.test"), ""},
		"SOCKS5":               {greeting + login + socksTo("good.test") + hello(t, "good.test"), "", ""},
		"SOCKS5, looked up":    {greeting + "\x05\x01\x00\x01\xc0\x00\x02\x01\x01\xbb", hello(t, "evil.test"), "evil.test"},
		"SOCKS5, other":        {greeting + login, socksTo("evil.test"), "evil.test"},
		"SOCKS5, UDP":          {greeting, "\x05\x03" + socksTo("good.test")[2:], ""},
		"SOCKS4":               {"\x04\x01\x01\xbb\xc0\x00\x02\x01me\x00" + get("/", "good.test"), "", ""},
		"SOCKS4a, other":       {"", "\x04\x01\x01\xbb\x00\x00\x00\x01\x00evil.test\x00", "evil.test"},
	}
}

const streamsList = `(allow-host "good.test" "also.test:443")`

// inspected returns what reaches the server, and whether the rest was refused.
func (w *world) inspected(route Route, program io.Reader) (string, bool) {
	var server strings.Builder
	i := w.newInspector(w, program)
	defer i.release()
	i.server, i.to, i.toProxy = &server, route.to, route.isProxy
	refused := i.recordRefusal(i.inspect())
	return server.String(), refused
}

func TestInspect(t *testing.T) {
	for kind, streams := range map[string]map[string]stream{"direct": directStreams(t), "proxy": proxyStreams(t)} {
		for name, s := range streams {
			t.Run(kind+"/"+name, func(t *testing.T) {
				w := newWorld(t, streamsList, Config{Env: []string{"https_proxy=proxy.test:3128"}})
				route := w.route(t, "good.test", 443)
				if kind == "proxy" {
					route = w.route(t, "proxy.test", 3128)
				}
				got, refused := w.inspected(route, strings.NewReader(s.passes+s.refused))
				if got != s.passes || refused != (s.refused != "") {
					t.Errorf("refused is %v, and the server got %.300q", refused, got)
				}
				if denials := w.denied(); refused && (len(denials) != 1 || denials[0].Fault == "" && denials[0].Host != s.denied ||
					denials[0].Fault != "" && s.denied != "") {
					t.Errorf("the log has %+v", denials)
				}
				if len(s.passes+s.refused) > longestMessage {
					return
				}
				// Part of a refused request's first line may go ahead, but never its end.
				got, refused = w.inspected(route, iotest.OneByteReader(strings.NewReader(s.passes+s.refused)))
				if ahead, found := strings.CutPrefix(got, s.passes); !found || strings.Contains(ahead, "\n") || refused != (s.refused != "") {
					t.Errorf("byte by byte, refused is %v, and the server got %.300q", refused, got)
				}
			})
		}
	}
}

func TestInspectAtAListedAddress(t *testing.T) {
	w := newWorld(t, `(allow-host "192.0.2.0/24" "db.corp.test") (deny-host "evil.test")`, Config{})
	listed, _ := w.Route(w, netip.MustParseAddrPort("192.0.2.1:443"))
	w.zone["db.corp.test."] = []string{"198.51.100.1"}
	for _, test := range []struct {
		route   Route
		name    string
		refused bool
	}{{listed, "any.test", false}, {listed, "evil.test", true}, {w.route(t, "db.corp.test", 443), "db", false}} {
		if _, refused := w.inspected(test.route, strings.NewReader(hello(t, test.name))); refused != test.refused {
			t.Errorf("%s: refused is %v", test.name, refused)
		}
	}
}

// Go's own servers must find no other name in what is passed on.
func FuzzInspect(f *testing.F) {
	for _, streams := range []map[string]stream{directStreams(f), proxyStreams(f)} {
		for _, s := range streams {
			if text := s.passes + s.refused; len(text) < longestMessage {
				f.Add(text, false)
				f.Add(text, true)
			}
		}
	}
	w := newWorld(f, streamsList, Config{})
	direct := w.route(f, "good.test", 443)
	f.Fuzz(func(t *testing.T, text string, toProxy bool) {
		w.denials = nil
		route := direct
		route.isProxy = toProxy
		got, _ := w.inspected(route, strings.NewReader(text))
		if !toProxy && !strings.HasPrefix(text, got) {
			t.Fatalf("the server got %q", got)
		}
		check := func(name string) {
			if name, _, _ = strings.Cut(name, ":"); strings.EqualFold(name, "evil.test") {
				t.Errorf("a server finds %s in %q", name, got)
			}
		}
		for requests := bufio.NewReader(strings.NewReader(got)); ; {
			request, err := http.ReadRequest(requests)
			if err != nil || request.ProtoMajor != 1 {
				break
			}
			check(request.Host)
			if _, err := io.Copy(io.Discard, request.Body); err != nil {
				break
			}
		}
		_ = tls.Server(replay{text: strings.NewReader(got)}, &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			check(h.ServerName)
			return nil, io.EOF
		}}).Handshake()
	})
}

// A replay is a connection on which a text arrives, and replies are dropped.
type replay struct {
	net.Conn
	text io.Reader
}

func (r replay) Read(data []byte) (int, error) { return r.text.Read(data) }
func (replay) Write(data []byte) (int, error)  { return len(data), nil }
