//go:build linux

package broker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
)

// A relayed socket must stay "connecting" until the real server has answered, or programs
// would not go on to a name's next address. A listener would accept it at once, and anybody
// could connect to one. So there is none:
//
//  1. The program's socket connects to a loopback port that we have bound. The kernel answers
//     with a reset, which the socket ignores, as we have told it to take only packets with
//     the highest time to live (RFC 5082).
//  2. When the server has answered, our socket connects to the program's. TCP takes that for
//     a simultaneous open (RFC 9293, 3.5), and both are connected.
//  3. If the server cannot be reached, we end the program's attempt, and give it that error.

const (
	highestTTL = 255
	maxRelays  = 4096
	// Linux's numbers for the states of a TCP socket.
	tcpEstablished, tcpSynSent, tcpSynReceived, tcpClosed, tcpCloseWait = 1, 2, 3, 7, 8
)

// A relay is one connection of the program's, from its connect until both sides have finished.
type relay struct {
	standIn *standIn
	// theirs is our copy of the program's socket, and ours is its peer. server is -1 if we
	// answer the program ourselves. Each is -1 once it has been closed or handed on.
	theirs, ours, server int
	// limit is the option by which the program's socket ignores packets, and before its own value of it.
	limit  struct{ level, name int }
	before int
}

// relays are those that have not ended, each with its connection to the server once it has one.
type relays struct {
	mutex sync.Mutex
	open  map[*relay]*net.TCPConn
}

// relayLimit leaves most descriptors for other calls. A relay has two sockets, and two pipes to splice through.
var relayLimit = sync.OnceValue(func() int {
	const descriptorsEach = 8
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur/descriptorsEach, maxRelays))
})

func (t *relays) add(r *relay) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.open) >= relayLimit() {
		return false
	}
	if t.open == nil {
		t.open = map[*relay]*net.TCPConn{}
	}
	t.open[r] = nil
	return true
}

func (t *relays) connected(r *relay, server *net.TCPConn) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.open[r] = server
}

func (t *relays) end(r *relay) {
	for _, fd := range [...]int{r.theirs, r.ours, r.server} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.open, r)
}

func (t *relays) servers() []*net.TCPConn {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(t.open)), func(server *net.TCPConn) bool { return server == nil })
}

// isSending reports whether the end of the program's data is yet to be passed on to a server.
func isSending(server *net.TCPConn) (sending bool) {
	if raw, err := server.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails once the relay has closed the socket
			state := tcpState(int(fd))
			sending = state == tcpEstablished || state == tcpCloseWait
		})
	}
	return sending
}

// Drain is for when the sandbox's processes have ended. It ends the relays once all that was
// sent is in the kernel's hands, or when the servers have had long enough to take it.
func (b *Broker) Drain() {
	const longest = 2 * time.Minute
	for start := time.Now(); slices.ContainsFunc(b.relays.servers(), isSending) && time.Since(start) < longest; {
		time.Sleep(time.Millisecond + time.Since(start)/10)
	}
	b.endTraffic()
	for _, server := range b.relays.servers() {
		if isSending(server) {
			_ = server.SetLinger(0) // a reset, so that the stream does not seem complete
		}
		server.Close()
	}
}

func tcpState(fd int) uint8 {
	info, err := unix.GetsockoptTCPInfo(fd, unix.SOL_TCP, unix.TCP_INFO)
	if err != nil {
		return tcpClosed
	}
	return info.State
}

// resumeConnect serves a connect on a socket that has begun one already.
func (c *call) resumeConnect(s *socket, to address) (begun bool, err error) {
	standIn := c.standIns.of(s.fd)
	if tcpState(s.fd) != tcpClosed {
		return true, c.awaitConnect(s, to, standIn)
	}
	if standIn == nil || standIn.failure.Load() == 0 {
		return false, nil
	}
	pending, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	return pending != 0, standIn.explain(orNil(unix.Errno(pending)))
}

// awaitConnect relies on the kernel's ignoring the address while a socket is connecting. If it
// has just stopped, port 0 leads nowhere.
func (c *call) awaitConnect(s *socket, to address, standIn *standIn) error {
	nowhere := internetAddress(netip.AddrPortFrom(to.loopback(), 0))
	return standIn.explain(c.wait(func() error { return nowhere.pass(unix.SYS_CONNECT, s.fd) }))
}

func (c *call) relayLookups(s *socket, to address, g *gateway.Gateway, asker *asker) error {
	ctx := c.traffic
	return c.relay(s, to, nil, func(program, _ net.Conn) { g.ServeLookups(ctx, asker, program) })
}

func (c *call) relayTo(s *socket, to address, g *gateway.Gateway, asker *asker, route gateway.Route) error {
	// Drain ends a relay. Its context would do so with a reset, which drops what the kernel has yet to send.
	ctx, server := context.WithoutCancel(c.traffic), internetAddress(route.Dial)
	if asked, _ := to.internet(); asked == route.Dial {
		server = to // with its scope
	}
	return c.relay(s, to, server, func(program, server net.Conn) { g.Relay(ctx, asker, route, program, server) })
}

// relay connects the caller's socket to us once we have reached the server, if there is one.
func (c *call) relay(s *socket, to, server address, serve func(program, server net.Conn)) error {
	r := &relay{theirs: -1, ours: -1, server: -1}
	refusal := Event{Action: policy.Connect, Operation: policy.Outbound}
	if !c.relays.add(r) {
		return c.decline(refusal, unix.ENOBUFS, "the broker relays at most "+strconv.Itoa(relayLimit())+" connections at once")
	}
	// act holds the connection to the program's own Landlock rules.
	err := c.act(func() error { return r.dial(server) })
	var blocks bool
	if err == nil {
		blocks, err = r.hold(s.fd, to)
	}
	if err != nil {
		c.relays.end(r)
		if _, isErrno := errors.AsType[unix.Errno](err); !isErrno && !errors.Is(err, errAnswered) {
			return c.decline(refusal, unix.ENETUNREACH, err.Error())
		}
		return err
	}
	c.standIns.put(s.fd, r.standIn)
	go c.run(r, serve)
	if !blocks {
		return unix.EINPROGRESS
	}
	return c.awaitConnect(s, to, r.standIn)
}

func newTCPSocket(family int) (int, error) {
	return unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
}

func startConnect(fd int, to address) error {
	if err := to.pass(unix.SYS_CONNECT, fd); !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	return nil
}

func (r *relay) dial(server address) (err error) {
	if server == nil {
		return nil
	}
	if r.server, err = newTCPSocket(server.family()); err != nil {
		return err
	}
	return startConnect(r.server, server)
}

// hold is step 1. It reports whether the program's socket is one that blocks.
func (r *relay) hold(theirs int, to address) (blocks bool, err error) {
	loopback := spread(to.loopback())
	port, err := r.bindOurs(loopback.Unmap())
	if err != nil {
		return false, err
	}
	r.standIn = &standIn{asked: to, actual: netip.AddrPortFrom(loopback, port)}
	if r.theirs, err = unix.FcntlInt(uintptr(theirs), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return false, err
	}
	if r.before, err = unix.GetsockoptInt(theirs, r.limit.level, r.limit.name); err != nil {
		return false, err
	}
	flags, err := unix.FcntlInt(uintptr(theirs), unix.F_GETFL, 0)
	if err != nil {
		return false, err
	}
	if blocks = flags&unix.O_NONBLOCK == 0; blocks {
		if err := unix.SetNonblock(theirs, true); err != nil {
			return false, err
		}
		defer unix.SetNonblock(theirs, false) //nolint:errcheck // It has just worked the other way.
	}
	if err := unix.SetsockoptInt(theirs, r.limit.level, r.limit.name, highestTTL); err != nil {
		return false, err
	}
	// Fast open would put the connection off until the first write.
	_ = unix.SetsockoptInt(theirs, unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT, 0)
	switch err = internetAddress(r.standIn.actual).pass(unix.SYS_CONNECT, theirs); {
	case errors.Is(err, unix.EINPROGRESS):
		return blocks, nil
	case err == nil: // Another thread has changed the socket. It must not go on to a port that we give up.
		_ = unix.Shutdown(theirs, unix.SHUT_RDWR)
		err = unix.ECONNABORTED
	}
	r.release()
	return false, err
}

// spread varies an IPv4 loopback address, mapped or not. A port cannot be bound again for a minute
// after its connection has closed, so a busy program would use up the ports of any one address.
func spread(loopback netip.Addr) netip.Addr {
	if !loopback.Unmap().Is4() {
		return loopback
	}
	bytes := loopback.AsSlice()
	bytes[len(bytes)-2] = byte(1 + rand.N(255))
	varied, _ := netip.AddrFromSlice(bytes)
	return varied
}

func (r *relay) bindOurs(loopback netip.Addr) (port uint16, err error) {
	at, ttl := internetAddress(netip.AddrPortFrom(loopback, 0)), unix.IP_TTL
	r.limit.level, r.limit.name = unix.SOL_IP, unix.IP_MINTTL
	if loopback.Is6() {
		r.limit.level, r.limit.name, ttl = unix.SOL_IPV6, unix.IPV6_MINHOPCOUNT, unix.IPV6_UNICAST_HOPS
	}
	if r.ours, err = newTCPSocket(at.family()); err != nil {
		return 0, err
	}
	if err := at.pass(unix.SYS_BIND, r.ours); err != nil {
		return 0, err
	}
	if usual, _ := unix.GetsockoptInt(r.ours, r.limit.level, ttl); usual == highestTTL {
		return 0, errors.New("the broker cannot relay while the machine's default time to live is 255; lower net.ipv4.ip_default_ttl")
	}
	if err := unix.SetsockoptInt(r.ours, r.limit.level, ttl, highestTTL); err != nil {
		return 0, err
	}
	if at, err = localAddress(r.ours); err != nil {
		return 0, err
	}
	bound, err := at.internet()
	return bound.Port(), err
}

// release lets the program's socket take every packet again.
func (r *relay) release() { _ = unix.SetsockoptInt(r.theirs, r.limit.level, r.limit.name, r.before) }

// run is steps 2 and 3, and then the life of the connection.
func (b *Broker) run(r *relay, serve func(program, server net.Conn)) {
	defer b.relays.end(r)
	var server, program *net.TCPConn
	var err error
	if r.server >= 0 {
		if server, err = takeConnected(b.traffic, &r.server); err == nil {
			defer server.Close()
			b.relays.connected(r, server)
		}
	}
	if err == nil {
		program, err = r.meet(b.traffic)
	}
	if err != nil {
		errno, _ := errors.AsType[unix.Errno](err)
		r.standIn.failure.Store(uint32(cmp.Or(errno, unix.ECONNABORTED)))
		_ = unix.Shutdown(r.theirs, unix.SHUT_RDWR) // it fails if the program has given up already
	}
	r.release()
	unix.Close(r.theirs)
	if r.theirs = -1; err == nil {
		serve(program, server)
	}
}

// meet connects our socket to the program's.
func (r *relay) meet(ctx context.Context) (*net.TCPConn, error) {
	local, err := localAddress(r.theirs)
	if err != nil {
		return nil, err
	}
	theirs, err := local.internet()
	// A socket that has stopped connecting has given up its port, which may now be another's.
	if err != nil || tcpState(r.theirs) != tcpSynSent {
		return nil, unix.ECONNABORTED
	}
	if err := startConnect(r.ours, internetAddress(netip.AddrPortFrom(theirs.Addr().Unmap(), theirs.Port()))); err != nil {
		return nil, err
	}
	return takeConnected(ctx, &r.ours)
}

// takeConnected takes over a socket, and waits for its connect to end.
func takeConnected(ctx context.Context, fd *int) (*net.TCPConn, error) {
	file := os.NewFile(uintptr(*fd), "relay")
	*fd = -1
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	var failure int
	err = raw.Write(func(fd uintptr) bool {
		if state := tcpState(int(fd)); state == tcpSynSent || state == tcpSynReceived {
			return false
		}
		failure, _ = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_ERROR)
		return true
	})
	if err = cmp.Or(err, orNil(unix.Errno(failure))); err != nil {
		return nil, err
	}
	conn, err := net.FileConn(file)
	tcp, _ := conn.(*net.TCPConn)
	return tcp, err
}
