package gateway

import (
	"context"
	"io"
	"net"
	"testing"
	"time"
)

func TestRelayDelaysNeitherSide(t *testing.T) {
	w := newWorld(t, streamsList, Config{})
	program, server := w.relayed(t, w.route(t, "good.test", 25))
	send(t, server, "220 ready\r\n")
	expect(t, program, "220 ready\r\n")
	send(t, program, "no end of line")
	expect(t, server, "no end of line")

	closeWrite(program)
	if rest, err := io.ReadAll(server); err != nil || len(rest) > 0 {
		t.Fatalf("got %q, %v", rest, err)
	}
	send(t, server, "after the half close")
	closeWrite(server)
	if rest, err := io.ReadAll(program); err != nil || string(rest) != "after the half close" {
		t.Errorf("got %q, %v", rest, err)
	}
}

func TestRelayStillChecksAfterTheServerSpoke(t *testing.T) {
	w := newWorld(t, streamsList, Config{})
	program, server := w.relayed(t, w.route(t, "good.test", 443))
	send(t, server, "banner")
	expect(t, program, "banner")
	send(t, program, hello(t, "evil.test"))
	if got, _ := io.ReadAll(server); len(got) > 0 {
		t.Errorf("the server got %q", got)
	}
	if _, err := io.ReadAll(program); err == nil || len(w.denied()) != 1 {
		t.Errorf("the program got %v, and the log has %v", err, w.denied())
	}
}

// A halfCloser says when the end of the data has been passed on.
type halfCloser struct {
	*net.TCPConn
	closed func()
}

func (h halfCloser) CloseWrite() error {
	defer h.closed()
	return h.TCPConn.CloseWrite()
}

func TestEndingARelayKeepsWhatASlowServerHasYetToRead(t *testing.T) {
	w := newWorld(t, streamsList, Config{})
	_, fromProgram := pair(t)
	server, toServer := pair(t)
	tcp, _ := toServer.(*net.TCPConn)
	ctx, end := context.WithCancel(t.Context())
	defer end()
	var sent int
	w.newInspector(w, fromProgram).relay(ctx, fromProgram, halfCloser{tcp, end}, func() error {
		_ = tcp.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		sent, _ = tcp.Write(make([]byte, 64<<20)) // which is more than the kernel holds
		return nil
	})
	if got, err := io.Copy(io.Discard, server); err != nil || got != int64(sent) {
		t.Errorf("the server got %d bytes of %d, and then %v", got, sent, err)
	}
}

func BenchmarkRelay(b *testing.B) {
	for _, name := range []string{"download", "upload", "HTTP upload"} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, streamsList, Config{})
			from, to := w.relayed(b, w.route(b, "good.test", 80))
			switch name {
			case "download":
				from, to = to, from
			case "HTTP upload":
				send(b, from, get("/", "good.test", "Content-Length: 999999999999999"))
			}
			go func() {
				for buffer, err := make([]byte, 1<<20), error(nil); err == nil; {
					_, err = to.Read(buffer)
				}
			}()
			block := make([]byte, 1<<20)
			b.SetBytes(int64(len(block)))
			for b.Loop() {
				if _, err := from.Write(block); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
