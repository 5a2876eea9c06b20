//go:build linux

package broker

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A loopback port is the sandbox's own if it made every listener that a connection could reach.
// Another's could take the port between that check and the handshake. So own listeners answer with
// the highest time to live, and until it is connected the program's socket ignores any other (RFC 5082).

// ownListeners are the TCP sockets on which the sandbox has listened.
type ownListeners struct {
	mutex    sync.Mutex
	byCookie map[uint64]owners
	// kept is how many were left when the closed ones were last forgotten.
	kept int
	// handshake keeps one connect from lifting the limit that another has just set on the same socket.
	handshake sync.Mutex
}

// listenAsOwn calls listen, and records whose the socket is.
func (c *call) listenAsOwn(s *socket, listen func() error) error {
	cookie, err := s.cookie()
	if err == nil {
		err = unix.SetsockoptInt(s.fd, unix.SOL_IP, unix.IP_TTL, highestTTL)
	}
	if err == nil && s.domain == unix.AF_INET6 {
		err = unix.SetsockoptInt(s.fd, unix.SOL_IPV6, unix.IPV6_UNICAST_HOPS, highestTTL)
	}
	if err != nil {
		return err
	}
	t := &c.ownListeners
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err := listen(); err != nil {
		return err
	}
	if t.byCookie == nil {
		t.byCookie = map[uint64]owners{}
	}
	if _, known := t.byCookie[cookie]; !known {
		t.byCookie[cookie] = c.owners()
	}
	t.forgetClosed()
	return nil
}

func (t *ownListeners) forgetClosed() {
	if len(t.byCookie) < 2*t.kept+maxBindings {
		return
	}
	if open, err := tcpListeners(0); err == nil {
		maps.DeleteFunc(t.byCookie, func(cookie uint64, _ owners) bool {
			return !slices.ContainsFunc(open, func(l tcpListener) bool { return l.cookie == cookie })
		})
	}
	t.kept = len(t.byCookie)
}

// ownersAt returns the layers that own all that listens at an address.
func (t *ownListeners) ownersAt(to netip.AddrPort) (common owners, listens bool, err error) {
	listeners, err := tcpListeners(to.Port())
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, l := range listeners {
		if !l.takes(hosts.Plain(to.Addr())) {
			continue
		}
		its := t.byCookie[l.cookie]
		if !listens {
			common, listens = slices.Clone(its), true
		}
		common = slices.DeleteFunc(common, func(layer *Layer) bool { return !slices.Contains(its, layer) })
	}
	return common, listens, err
}

// dependsOnOwner reports whether the verdict on a TCP connection depends on whose listener it reaches.
func (c *call) dependsOnOwner(subject policy.Subject) bool {
	return hosts.IsLocal(subject.Socket.Remote.Addr()) && subject.Socket.Remote.Port() != 0 &&
		slices.ContainsFunc(c.layers, func(l layerBinding) bool {
			return l.testsOwnSockets && l.allows(subject, policy.Connect) != l.allows(asOwn(subject), policy.Connect)
		})
}

func asOwn(subject policy.Subject) policy.Subject {
	subject.Own = true
	return subject
}

// connectByOwner is connect for a socket of which [call.dependsOnOwner] holds.
func (c *call) connectByOwner(s *socket, to address, subject policy.Subject) error {
	if err := c.keepDomain(s); err != nil {
		return err
	}
	if begun, err := c.resumeConnect(s, to); begun {
		return err
	}
	remote := subject.Socket.Remote
	if hosts.Plain(remote.Addr()).IsUnspecified() {
		remote = netip.AddrPortFrom(to.loopback(), remote.Port())
	}
	to = internetAddress(remote) // the kernel would take a wildcard for the socket's own address
	whose, listens, err := c.ownListeners.ownersAt(remote)
	switch {
	case err != nil:
		return c.decline(Event{Action: policy.Connect, Operation: policy.Outbound, Subject: subject}, unix.EPERM,
			"the broker cannot ask the kernel's sock_diag whose server that is: "+err.Error())
	case !listens && !c.allows(subject, policy.Connect) && c.allows(asOwn(subject), policy.Connect):
		return unix.ECONNREFUSED // as programs expect while they wait for their server to start
	}
	if err := c.judgeOwned(subject, whose); err != nil {
		return err
	}
	if len(whose) == 0 {
		return c.wait(func() error { return to.pass(unix.SYS_CONNECT, s.fd) })
	}
	flags, err := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	blocks := flags&unix.O_NONBLOCK == 0
	err = c.act(func() error { return c.ownListeners.startHandshake(s.fd, blocks, remote, whose) })
	if blocks && errors.Is(err, unix.EINPROGRESS) {
		return c.awaitConnect(s, to, nil)
	}
	return err
}

func (t *ownListeners) startHandshake(theirs int, blocks bool, to netip.AddrPort, whose owners) error {
	fd, err := unix.FcntlInt(uintptr(theirs), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	t.handshake.Lock()
	if blocks {
		err = unix.SetNonblock(fd, true)
	}
	if err == nil {
		err = setLowestTTL(fd, to, highestTTL)
	}
	if err == nil {
		// Fast open would put the connection off until the first write.
		_ = unix.SetsockoptInt(fd, unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT, 0)
		err = internetAddress(to).pass(unix.SYS_CONNECT, fd)
	}
	if blocks {
		_ = unix.SetNonblock(fd, false) // it has just worked the other way
	}
	t.handshake.Unlock()
	if !t.endHandshake(fd, to) {
		go t.awaitHandshake(fd, to, whose)
	}
	return err
}

// endHandshake lifts the limit and closes our descriptor, unless the socket is still connecting.
func (t *ownListeners) endHandshake(fd int, to netip.AddrPort) (ended bool) {
	t.handshake.Lock()
	defer t.handshake.Unlock()
	if tcpState(fd) == tcpSynSent {
		return false
	}
	_ = setLowestTTL(fd, to, 0) // it fails only where setting it did
	unix.Close(fd)
	return true
}

// awaitHandshake is for a listener whose queue is full. The socket ignores
// the kernel's reset too, so we end its attempt if the listener goes.
func (t *ownListeners) awaitHandshake(fd int, to netip.AddrPort, whose owners) {
	const milliseconds = 100
	for !t.endHandshake(fd, to) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, milliseconds)
		if now, _, _ := t.ownersAt(to); !slices.Equal(now, whose) && tcpState(fd) == tcpSynSent {
			_ = unix.Shutdown(fd, unix.SHUT_RDWR) // it fails if the program has given up already
		}
	}
}

func setLowestTTL(fd int, to netip.AddrPort, ttl int) error {
	if to.Addr().Unmap().Is4() {
		return unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_MINTTL, ttl)
	}
	return unix.SetsockoptInt(fd, unix.SOL_IPV6, unix.IPV6_MINHOPCOUNT, ttl)
}
