package gateway

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// Every name here is fixed or leads to loopback, so the proxy connects to nothing else.
func startProxy(t *testing.T, rules string, config Config) (*Proxy, *world) {
	t.Helper()
	w := newWorld(t, rules, Config{})
	w.zone = map[string][]string{"inward.test.": {"127.0.0.1"}}
	config.Resolve = w.resolve
	proxy, err := Listen(w.policy, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	return proxy, w
}

// sites starts plain.test and secure.test, which reply with what they were asked.
func sites(t *testing.T) map[string]netip.AddrPort {
	t.Helper()
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s%s", r.Host, r.RequestURI, body, r.Header.Get("Proxy-Authorization"))
	})
	plain, secure := httptest.NewServer(echo), httptest.NewTLSServer(echo)
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	return map[string]netip.AddrPort{"plain.test": addressOf(plain.Listener), "secure.test": addressOf(secure.Listener), "evil.test": addressOf(plain.Listener)}
}

// post returns the reply's body, or the error's text.
func post(proxy *Proxy, scheme, target, serverName string) string {
	transport := &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: scheme, Host: proxy.Address.String()}),
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, ServerName: serverName},
	}
	defer transport.CloseIdleConnections()
	chunks := io.MultiReader(strings.NewReader("bo"), strings.NewReader("dy"))
	reply, err := (&http.Client{Transport: transport, Timeout: patience}).Post(target, "text/plain", chunks)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

const proxyList = `(allow-host "plain.test" "secure.test:443" "inward.test" "gone.test") (deny-host "plain.test:81")`

func TestProxy(t *testing.T) {
	fixed := sites(t)
	port := fixed["plain.test"].Port()
	for _, scheme := range []string{"http", "socks5"} {
		for _, test := range []struct{ target, serverName, reply, refusal string }{
			{"http://plain.test/a?b", "", "plain.test /a?b body", ""},
			{"https://secure.test", "", "secure.test / body", ""},
			{"http://evil.test", "", "", "denied evil.test:80; to allow it, add --allow-host evil.test"},
			{"https://unknown.test", "", "", "denied unknown.test:443; to allow it, add --allow-host unknown.test"},
			{"http://plain.test:81", "", "", `denied plain.test:81 by (deny-host "plain.test:81")`},
			{"https://secure.test", "evil.test", "", "denied evil.test:443; to allow it, add --allow-host evil.test"},
			{fmt.Sprint("http://inward.test:", port), "", "", fmt.Sprintf("denied inward.test:%d; to allow it, add --allow-host 127.0.0.1", port)},
			{fmt.Sprint("http://127.0.0.1:", port), "", "", fmt.Sprintf("denied 127.0.0.1:%d; to allow it, add --allow-host 127.0.0.1", port)},
			{"http://gone.test", "", "", ""},
		} {
			proxy, w := startProxy(t, proxyList, Config{Fixed: fixed})
			got := post(proxy, scheme, test.target, test.serverName)
			if test.reply != "" && got != test.reply || test.reply == "" && strings.HasSuffix(got, "body") {
				t.Errorf("%s by %s: got %q", test.target, scheme, got)
			}
			proxy.Close()
			if got := strings.Join(proxy.Refusals(), "\n"); got != test.refusal || slices.Contains(w.asked, "unknown.test.") {
				t.Errorf("%s by %s: the log has %q, and the resolver saw %v", test.target, scheme, got, w.asked)
			}
		}
	}
	proxy, _ := startProxy(t, proxyList+`(allow-host "127.0.0.1")`, Config{})
	if got := post(proxy, "http", fmt.Sprint("http://inward.test:", port), ""); !strings.HasSuffix(got, " / body") {
		t.Errorf("with its address listed, got %q", got)
	}
}

func TestProxyReplies(t *testing.T) {
	proxy, _ := startProxy(t, proxyList, Config{Fixed: sites(t)})
	for request, want := range map[string]string{
		get("http://evil.test/", "evil.test"):      "sandwitness: the host list does not allow evil.test:80\n",
		get("http://gone.test/", "gone.test"):      "sandwitness: cannot reach gone.test:80: no such host\n",
		get("https://secure.test/", "secure.test"): "with CONNECT\n",
		"nonsense\r\n": "in different ways\n",
		// The second request must not go to the first one's server, nor the password to any.
		get("http://plain.test/1", "plain.test", "Proxy-Authorization: x") + get("http://secure.test:443/2", "secure.test"): "plain.test /1 ",
	} {
		conn := dial(t, proxy.Address)
		send(t, conn, request)
		if got, err := io.ReadAll(conn); err != nil || !strings.HasSuffix(string(got), want) {
			t.Errorf("%q: got %q, %v", request, got, err)
		}
	}
}

func TestProxyGoesThroughTheUsersProxy(t *testing.T) {
	users, _ := startProxy(t, `(allow-host "plain.test" "secure.test")`, Config{Fixed: sites(t)})
	for _, env := range [][]string{
		{"http_proxy=" + users.Address.String(), "HTTPS_PROXY=http://" + users.Address.String()},
		{"ALL_PROXY=socks5h://" + users.Address.String()},
	} {
		proxy, w := startProxy(t, proxyList, Config{Env: append(env, "no_proxy=.other.test,gone.test")})
		for target, want := range map[string]string{
			"http://plain.test": "plain.test / body", "https://secure.test": "secure.test / body",
			"http://evil.test": "does not allow", "http://gone.test": "no such host",
		} {
			if got := post(proxy, "http", target, ""); !strings.Contains(got, want) {
				t.Errorf("%v, %s: got %q", env, target, got)
			}
		}
		proxy.Close()
		if !slices.Equal(slices.Compact(w.asked), []string{"gone.test."}) || users.Refusals() != nil || !slices.Equal(proxy.UserPorts, []uint16{users.Address.Port()}) {
			t.Errorf("%v: the resolver saw %v, and the user's proxy at %v refused %v", env, w.asked, proxy.UserPorts, users.Refusals())
		}
	}
}

func TestProxyLogsInToTheUsersProxy(t *testing.T) {
	users := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "Basic dTpw" {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	defer users.Close()
	proxy, _ := startProxy(t, proxyList, Config{Env: []string{"all_proxy=u:p@" + users.Listener.Addr().String()}})
	for _, request := range []string{get("http://plain.test/", "plain.test"), connectTo("secure.test:443")} {
		conn := dial(t, proxy.Address)
		send(t, conn, request)
		if got, _ := io.ReadAll(conn); !strings.Contains(string(got), "418") {
			t.Errorf("%q: got %q", request, got)
		}
	}
}

// curl would call out if it ignored the variables, so this test runs itself again with no network.
func TestProxyVariables(t *testing.T) {
	const offline = "SANDWITNESS_TEST_OFFLINE"
	curl := testenv.Program(t, "curl")
	if os.Getenv(offline) == "" {
		args := append(testenv.Offline(t), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Env = append(os.Environ(), offline+"=1")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	proxy, _ := startProxy(t, proxyList, Config{Fixed: sites(t)})
	for target, want := range map[string]string{"http://plain.test/": "plain.test / ", "https://secure.test/": "secure.test / ", "https://evil.test/": "403"} {
		cmd := exec.CommandContext(t.Context(), curl, "-q", "-ksS", target)
		cmd.Env = proxy.Environ([]string{"https_proxy=127.0.0.1:1", "NO_PROXY=*"})
		if got, _ := cmd.CombinedOutput(); !strings.Contains(string(got), want) {
			t.Errorf("%s: got %q", target, got)
		}
	}
}

// tunnel asks the proxy for a tunnel, and returns the connection with the status of the reply.
func tunnel(t *testing.T, proxy *Proxy, target string) (net.Conn, int) {
	t.Helper()
	conn, err := net.Dial("tcp", proxy.Address.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\n", target)
	reply, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodConnect})
	if err != nil {
		t.Fatal(err)
	}
	return conn, reply.StatusCode
}

func TestProxyOpensNoTunnelToAResolver(t *testing.T) {
	proxy, _ := startProxy(t, proxyList, Config{Fixed: sites(t)})
	for target, opens := range map[string]bool{"plain.test:53": false, "plain.test:54": true} {
		if _, status := tunnel(t, proxy, target); (status == http.StatusOK) != opens {
			t.Errorf("%s: status %d", target, status)
		}
	}
}

func TestDrainPassesOnWhatAProgramSentLast(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	proxy, _ := startProxy(t, proxyList, Config{Fixed: map[string]netip.AddrPort{"plain.test": addressOf(server)}})
	program, _ := tunnel(t, proxy, "plain.test:9000")
	conn, err := server.Accept()
	if err != nil {
		t.Fatal(err)
	}
	// The server reads nothing until the buffers on the way are full, and the program has ended.
	_ = program.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
	sent, _ := program.Write(make([]byte, 64<<20))
	program.Close()
	received := make(chan int64, 1)
	go func() {
		n, _ := io.Copy(io.Discard, conn)
		conn.Close()
		received <- n
	}()
	proxy.Drain()
	proxy.Close()
	if n := <-received; n != int64(sent) {
		t.Errorf("%d of %d bytes arrived", n, sent)
	}
}
