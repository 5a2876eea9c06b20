package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

const (
	// connectTimeout bounds all that the proxy does to reach a server.
	connectTimeout = time.Minute
	// addressTimeout is how long an address is tried when the name has others.
	addressTimeout = 5 * time.Second
)

// An onward is the proxy's connection towards a server.
type onward struct {
	conn net.Conn
	// isHTTPProxy says that conn is to the user's proxy and is no tunnel. A request to it carries login.
	isHTTPProxy bool
	login       []string
}

// connect judges i.to, and connects to it.
func (i *inspector) connect(ctx context.Context, needsTunnel bool) (*onward, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	asked := i.to
	upstream, err := i.gateway.upstreamFor(asked, needsTunnel)
	if err != nil {
		return nil, err
	}
	// A name that is looked up here is recorded later, with its address.
	if looksUp := upstream == nil && asked.name != ""; !looksUp || !i.judge.Allows(asked.request()) {
		if err := i.checkOnward(&i.to); err != nil {
			return nil, err
		}
	}
	server := &onward{}
	switch {
	case upstream != nil:
		at, _ := parseAuthority(upstream.Host, 0) // upstreamFor wrote it.
		request := at.request()
		if request.ToProxy = true; !mayReachProxy(i.judge, request) {
			i.to = at
			return nil, errDenied
		}
		server, err = connectThrough(ctx, upstream, asked, needsTunnel)
	case asked.name != "":
		server.conn, err = i.connectByName(ctx)
	default:
		server.conn, err = i.dial(ctx, asked.address)
	}
	if err != nil {
		return nil, err
	}
	i.server = server.conn
	return server, nil
}

// connectByName connects to the very address that it has judged, so a changed answer gains nothing.
func (i *inspector) connectByName(ctx context.Context) (net.Conn, error) {
	var failure error
	var denied *Request
	for _, network := range []string{"ip4", "ip6"} {
		addresses, err := i.gateway.addressesOf(ctx, network, i.to.name)
		failure = cmp.Or(failure, err)
		for n, address := range addresses {
			i.to.address = hosts.Plain(address)
			request := i.to.request()
			if i.to.address.Is4() != (network == "ip4") {
				continue
			} else if !i.judge.Allows(request) {
				denied = &request
				continue
			}
			timeout := addressTimeout
			if n == len(addresses)-1 {
				timeout = connectTimeout / 2
			}
			attempt, cancel := context.WithTimeout(ctx, timeout)
			conn, err := i.dial(attempt, i.to.address)
			cancel()
			if failure = err; err == nil {
				i.judge.Record(request, true)
				return conn, nil
			}
		}
	}
	if denied != nil && failure == nil {
		i.judge.Record(*denied, false)
		return nil, errDenied
	}
	return nil, fmt.Errorf("cannot reach %s: %w", i.to, cmp.Or(failure, errNoSuchName))
}

func (i *inspector) dial(ctx context.Context, address netip.Addr) (net.Conn, error) {
	remote := netip.AddrPortFrom(address, i.to.port)
	i.toProxy = i.gateway.IsProxy(remote)
	return new(net.Dialer).DialContext(ctx, "tcp", cmp.Or(i.gateway.listeners[address], remote).String())
}

// upstreamFor returns the user's proxy for a destination, or nil if it is reached directly.
func (g *Gateway) upstreamFor(to destination, needsTunnel bool) (*url.URL, error) {
	scheme := "http"
	if needsTunnel {
		scheme = "https"
	}
	value := cmp.Or(g.variable(scheme+"_proxy"), g.variable("all_proxy"))
	if _, isFixed := g.madeUp[to.name]; isFixed || value == "" {
		return nil, nil
	}
	// httpproxy is asked only about no_proxy, since it would silently ignore a value that it cannot read.
	exceptions := httpproxy.Config{HTTPProxy: "proxy", NoProxy: g.variable("no_proxy")}
	if used, err := exceptions.ProxyFunc()(&url.URL{Scheme: "http", Host: to.String()}); err != nil || used == nil {
		return nil, err
	}
	upstream, at, err := parseProxy(value)
	if err != nil {
		return nil, errors.New("the proxy variable in your environment is not a URL") // It may hold a password.
	}
	upstream.Host = at.String()
	return upstream, nil
}

// variable prefers a name in lower case, as curl does.
func (g *Gateway) variable(name string) string {
	for _, spelling := range []string{name, strings.ToUpper(name)} {
		for _, entry := range g.config.Env {
			if value, found := strings.CutPrefix(entry, spelling+"="); found && value != "" {
				return value
			}
		}
	}
	return ""
}

func connectThrough(ctx context.Context, upstream *url.URL, to destination, needsTunnel bool) (*onward, error) {
	if upstream.Scheme != "http" && upstream.Scheme != "socks5" && upstream.Scheme != "socks5h" {
		return nil, fmt.Errorf("your proxy's scheme is %q, and only http and socks5 are supported", upstream.Scheme)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", upstream.Host)
	if err != nil {
		return nil, fmt.Errorf("cannot reach your proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	server := &onward{conn: conn}
	if upstream.User != nil {
		password, _ := upstream.User.Password()
		server.login = []string{"Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(upstream.User.Username()+":"+password))}
	}
	switch {
	case upstream.Scheme != "http":
		var dialer proxy.Dialer
		if dialer, err = proxy.FromURL(upstream, connected{conn}); err == nil {
			_, err = dialer.Dial("tcp", to.String())
		}
	case needsTunnel:
		err = server.askForTunnel(to)
	default:
		server.isHTTPProxy = true
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("your proxy did not connect to %s: %w", to, err)
	}
	return server, nil
}

// connected gives the SOCKS client a connection that we keep, as its own cannot be half closed.
type connected struct{ conn net.Conn }

func (c connected) Dial(_, _ string) (net.Conn, error) { return c.conn, nil }

func (o *onward) askForTunnel(to destination) error {
	lines := append([]string{"CONNECT " + to.String() + " HTTP/1.1", "Host: " + to.String()}, o.login...)
	if _, err := io.WriteString(o.conn, strings.Join(lines, "\r\n")+"\r\n\r\n"); err != nil {
		return err
	}
	// One byte at a time, since what follows the reply is the server's.
	var reply strings.Builder
	for !strings.HasSuffix(reply.String(), "\n\r\n") && !strings.HasSuffix(reply.String(), "\n\n") {
		if reply.Len() == longestMessage {
			return errors.New("its reply is too long")
		}
		c, err := readBytes(o.conn, 1)
		if err != nil {
			return err
		}
		reply.WriteByte(c[0])
	}
	status, _, _ := strings.Cut(reply.String(), "\n")
	if words := strings.Fields(status); len(words) < 2 || words[1][0] != '2' {
		return fmt.Errorf("it said %.100q", strings.TrimSpace(status))
	}
	return nil
}
