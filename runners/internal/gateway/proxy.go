package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// acceptPause is the wait after a failed accept, as when descriptors have run out.
const acceptPause = 50 * time.Millisecond

// ServeProxy is a proxy for HTTP, HTTP's CONNECT and SOCKS5, with the same checks as Relay. It
// goes on through the proxy that the environment names, if there is one. When ctx ends it closes
// the listener and every connection, and returns.
func (g *Gateway) ServeProxy(ctx context.Context, judge Judge, listener net.Listener) {
	var connections sync.WaitGroup
	defer connections.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		program, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		connections.Go(func() {
			defer program.Close()
			defer context.AfterFunc(ctx, func() { reset(program) })()
			i := g.newInspector(judge, program)
			defer i.release()
			if i.nextIs(socks5) {
				i.serveSOCKS(ctx, program)
			} else {
				i.serveHTTP(ctx, program)
			}
		})
	}
}

func (i *inspector) serveHTTP(ctx context.Context, program net.Conn) {
	h, err := readHead(i.program)
	var path string
	if err == nil {
		i.to, path, err = h.destination()
	}
	if err == nil && !h.isConnect() && !strings.HasPrefix(strings.ToLower(h.target), "http://") {
		err = fault("a proxy must be asked for TLS with CONNECT")
	}
	var server *onward
	if err == nil {
		server, err = i.connect(ctx, h.isConnect())
	}
	if err != nil {
		i.replyWithError(program, err)
		return
	}
	send := func() error { return i.forward(h, path, server) }
	if h.isConnect() {
		_, _ = io.WriteString(program, "HTTP/1.1 200 Connection established\r\n\r\n") // The relay notices a failure.
		send = i.inspect
	}
	i.relay(ctx, program, server.conn, send)
}

func (i *inspector) replyWithError(program net.Conn, err error) {
	status, text := "502 Bad Gateway", err.Error()
	if i.recordRefusal(err) {
		status = "403 Forbidden"
	}
	if errors.Is(err, errDenied) {
		text = "the host list does not allow " + i.to.String()
	}
	text = "sandwitness: " + text + "\n"
	fmt.Fprintf(program, "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", status, len(text), text)
	// Closing with bytes unread would reset the connection, and could lose the reply.
	closeWrite(program)
	_ = program.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = i.program.Discard(longestMessage)
}

// forward sends one plain request, and asks the server to close afterwards, because the
// program's next request may be for another host.
func (i *inspector) forward(h *head, path string, server *onward) error {
	if i.toProxy {
		return errNoHost
	}
	if err := i.checkHostFields(h); err != nil {
		return err
	}
	lines := []string{h.method + " " + path + " " + h.version}
	if server.isHTTPProxy {
		lines = append([]string{h.method + " " + h.target + " " + h.version}, server.login...)
	}
	for _, f := range h.fields {
		if !slices.Contains([]string{"connection", "keep-alive", "proxy-connection", "proxy-authorization"}, f.name) {
			lines = append(lines, f.line)
		}
	}
	if h.mayChangeProtocol() {
		lines = append(lines, "Connection: "+strings.Join(append(h.values("connection"), "close"), ", "))
	} else {
		lines = append(lines, "Connection: close")
	}
	if _, err := io.WriteString(i.server, strings.Join(lines, "\r\n")+"\r\n\r\n"); err != nil {
		return err
	}
	if err := i.passBody(h); err != nil {
		return err
	}
	if h.mayChangeProtocol() && !server.isHTTPProxy {
		return i.inspect()
	}
	// Some servers drop a request whose sender has half closed, so this waits for the program.
	_, err := i.program.Peek(1)
	return err
}

func (i *inspector) serveSOCKS(ctx context.Context, program net.Conn) {
	const noMethod, succeeded, failed, notAllowed = 0xff, 0, 1, 2
	reply := func(code byte) { _, _ = program.Write([]byte{socks5, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0}) }
	if methods, err := readSOCKSMethods(i.program); err != nil || !slices.Contains(methods, socksNoLogin) {
		_, _ = program.Write([]byte{socks5, noMethod})
		return
	}
	_, err := program.Write([]byte{socks5, socksNoLogin})
	if err == nil {
		i.to, err = readSOCKS5(i.program)
	}
	var server *onward
	if err == nil {
		server, err = i.connect(ctx, true)
	}
	switch {
	case i.recordRefusal(err):
		reply(notAllowed)
	case err != nil:
		reply(failed)
	default:
		reply(succeeded)
		i.relay(ctx, program, server.conn, i.inspect)
	}
}
