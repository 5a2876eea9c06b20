package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
)

// Relay carries bytes between the program and the server, which the caller has connected to
// route.Dial, until both have finished or ctx ends. It closes both.
func (g *Gateway) Relay(ctx context.Context, judge Judge, route Route, program, server net.Conn) {
	i := g.newInspector(judge, program)
	defer i.release()
	i.server, i.to, i.toProxy = server, route.to, route.isProxy
	i.relay(ctx, program, server, i.inspect)
}

// relay runs send for the program's bytes. The server's are copied from the start and never read,
// so a server that speaks first is not delayed, and the kernel splices a download.
func (i *inspector) relay(ctx context.Context, program, server net.Conn, send func() error) {
	defer program.Close()
	defer server.Close()
	// Once the server's stream is whole, a reset would only lose the part that the kernel still holds.
	var isWhole atomic.Bool
	abort := func() {
		if isWhole.Load() {
			_ = server.Close()
		} else {
			reset(server)
		}
		reset(program)
	}
	defer context.AfterFunc(ctx, abort)()
	received := make(chan struct{})
	go func() {
		defer close(received)
		if _, err := io.Copy(program, server); err != nil {
			abort()
		}
		closeWrite(program)
	}()
	// After any other error the server may still have an answer to deliver, such as why it stopped reading.
	if i.recordRefusal(send()) {
		abort()
	}
	isWhole.Store(true)
	closeWrite(server)
	<-received
}

// recordRefusal logs an error if it is a refusal, and reports whether it is.
func (i *inspector) recordRefusal(err error) bool {
	if why, isFault := errors.AsType[fault](err); isFault {
		request := i.to.request()
		request.Fault = string(why)
		i.judge.Record(request, false)
		return true
	}
	return errors.Is(err, errDenied)
}

// reset closes a connection so that its peer sees an error, and not a complete but short stream.
func reset(conn net.Conn) {
	if tcp, ok := conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // The peer may have gone.
	} else {
		_ = conn.Close()
	}
}
