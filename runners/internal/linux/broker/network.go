//go:build linux

package broker

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A socket is our copy of one of the caller's.
type socket struct {
	fd, domain, kind int
	local            address
}

func (s *socket) isInternet() bool { return s.domain == unix.AF_INET || s.domain == unix.AF_INET6 }

func (s *socket) cookie() (uint64, error) {
	return unix.GetsockoptUint64(s.fd, unix.SOL_SOCKET, unix.SO_COOKIE)
}

func (s *socket) protocol() int {
	protocol, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_PROTOCOL) // every socket has one
	return protocol
}

func (s *socket) describe() *policy.Socket {
	described := &policy.Socket{Domain: nameIn(domainNames[:], s.domain), Type: nameIn(typeNames[:], s.kind)}
	if local, err := s.local.internet(); s.isInternet() && err == nil && (local.Port() != 0 || !local.Addr().IsUnspecified()) {
		described.Local = local
	}
	return described
}

func (c *call) socket() error {
	const typeMask = 0xf
	s := socket{domain: c.integer(1), kind: c.integer(2) & typeMask}
	described, action := s.describe(), policy.SystemSocket
	described.Protocol = c.integer(3)
	if s.isInternet() || s.domain == unix.AF_UNIX {
		action = policy.OpenSocket
	}
	err := c.judge(policy.Subject{Socket: described}, action)
	if err == nil && c.notice.Number == unix.SYS_SOCKET && s.domain == unix.AF_NETLINK && described.Protocol == unix.NETLINK_ROUTE && c.keepsRoutes() {
		return c.openRoutesToRead(c.integer(2))
	}
	return cmp.Or(err, errContinue)
}

// callersSocket returns the socket that is the call's first argument.
func (c *call) callersSocket() (*socket, error) {
	fd, err := c.descriptor(c.integer(1))
	if err != nil {
		return nil, err
	}
	s := &socket{fd: fd}
	if s.domain, err = unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil {
		return nil, err
	}
	if s.kind, err = unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE); err != nil {
		return nil, err
	}
	if s.isInternet() || s.domain == unix.AF_UNIX {
		s.local, err = localAddress(fd)
	}
	return s, err
}

func (c *call) socketAndAddress() (*socket, address, error) {
	s, err := c.callersSocket()
	if err != nil {
		return nil, nil, err
	}
	a, err := c.address(c.rest(0), int32(c.rest(1)))
	return s, a, err
}

func (c *call) connect() error {
	s, to, err := c.socketAndAddress()
	if err != nil {
		return err
	}
	if to.family() != unix.AF_UNSPEC { // which disconnects
		if remote, err := to.internet(); err == nil && s.isInternet() && s.kind == unix.SOCK_STREAM {
			if g := c.gatewayFor(policy.Destination(remote)); g != nil {
				return c.connectByName(s, to, policy.Destination(remote), g)
			}
			if hosts.IsLocal(remote.Addr()) {
				subject, err := c.connecting(s, policy.Destination(remote))
				if err != nil {
					return err
				}
				if c.dependsOnOwner(subject) {
					return c.connectByOwner(s, to, subject)
				}
			}
		}
		if to, err = c.destination(s, to); err != nil {
			return err
		}
	}
	return c.wait(func() error { return to.pass(unix.SYS_CONNECT, s.fd) })
}

// destination judges where a socket is to connect or send, and returns an address
// that leads there for us. A socket of another domain was judged when it was made.
func (c *call) destination(s *socket, to address) (address, error) {
	if err := c.keepDomain(s); err != nil {
		return nil, err
	}
	if s.isInternet() {
		return c.internetDestination(s, to)
	}
	if c.isRouting(s) && !to.isKernel() {
		return nil, unix.EPERM // as for any process without CAP_NET_ADMIN
	}
	if s.domain != unix.AF_UNIX {
		return to, nil
	}
	name, isPath, err := to.unixName()
	if err != nil {
		return nil, err
	}
	subject := policy.Subject{Socket: s.describe(), Path: name, Vnode: policy.SocketFile}
	if !isPath {
		return to, c.judgeOwned(subject, c.pinAbstractSocket(name, s.kind))
	}
	at, err := c.from(unix.AT_FDCWD, name)
	if err != nil {
		return nil, err
	}
	o, err := c.pin(at, true)
	if err != nil {
		return nil, err
	}
	subject.Path, subject.Vnode = o.physical, vnodeOf(&o.stat)
	if c.dealsInNames() {
		if err := c.refuseNameDaemon(subject, &o.stat); err != nil {
			return nil, err
		}
	}
	return unixAddress(o.link()), c.judgeOwned(subject, c.ownSockets.ownersOfFile(&o.stat))
}

func (c *call) internetDestination(s *socket, to address) (address, error) {
	remote, err := to.internet()
	if err != nil {
		return nil, err
	}
	subject, err := c.connecting(s, policy.Destination(remote))
	switch {
	case err != nil:
	case c.dealsInNames():
		to, err = c.destinationByName(s, to, subject)
	default:
		err = c.judge(subject, policy.Connect)
	}
	if local, _ := s.local.internet(); err == nil && local.Port() == 0 {
		err = c.holdDatagrams(s, local)
	}
	return to, err
}

// connecting returns the subject of an internet socket's going to an address.
func (c *call) connecting(s *socket, remote netip.AddrPort) (subject policy.Subject, err error) {
	subject.Socket = s.describe()
	subject.Socket.Remote = remote
	return subject, c.noteOwnAddresses(subject, policy.Connect, policy.Outbound)
}

// judgeServing judges a bind or a listen on an internet socket.
func (c *call) judgeServing(subject policy.Subject, actions ...policy.Action) error {
	if err := c.noteOwnAddresses(subject, actions[0], "network-inbound"); err != nil {
		return err
	}
	return c.judge(subject, actions...)
}

// noteOwnAddresses marks the ends of the subject's socket that are at this machine's addresses, if a rule asks.
func (c *call) noteOwnAddresses(subject policy.Subject, action policy.Action, operation policy.Operation) error {
	if !slices.ContainsFunc(c.layers, func(l layerBinding) bool { return l.testsThisMachine[action] }) {
		return nil
	}
	var failure error
	subject.Socket.NoteOwnAddresses(func(address netip.Addr) bool {
		isOwn, err := isThisMachine(address)
		failure = cmp.Or(failure, err)
		return isOwn
	})
	if failure == nil {
		return nil
	}
	return c.decline(Event{Action: action, Operation: operation, Subject: subject}, unix.EPERM,
		"the broker cannot ask the routing table whether the address is this machine's: "+failure.Error())
}

func (c *call) bind() error {
	s, a, err := c.socketAndAddress()
	if err == nil {
		err = c.keepDomain(s)
	}
	if err != nil {
		return err
	}
	subject := policy.Subject{Socket: s.describe()}
	switch {
	case s.isInternet():
		if subject.Socket.Local, err = a.internet(); err == nil {
			err = c.judgeServing(subject, policy.Bind)
		}
		if err == nil {
			err = c.holdDatagrams(s, subject.Socket.Local)
		}
	case s.domain == unix.AF_UNIX:
		var isPath bool
		subject.Vnode = policy.SocketFile
		if subject.Path, isPath, err = a.unixName(); isPath {
			return c.bindPath(s, subject)
		}
		if err == nil {
			err = c.judge(subject, policy.Bind)
		}
	}
	if err != nil {
		return err
	}
	err = c.act(func() error { return a.pass(unix.SYS_BIND, s.fd) })
	if err == nil && s.domain == unix.AF_UNIX && c.tracksOwnSockets() {
		c.noteAbstractSocket(s)
	}
	return err
}

// bindPath binds by the caller's own spelling, since getsockname gives that back
// and programs pass it on. No name can change meanwhile. A path through /proc
// would mean something else to us, so it is cut down to its last name.
func (c *call) bindPath(s *socket, subject policy.Subject) error {
	at, err := c.from(unix.AT_FDCWD, subject.Path)
	if err != nil {
		return err
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	e, err := c.entryAt(at)
	if err != nil {
		return err
	}
	if e.exists {
		return unix.EADDRINUSE
	}
	if err := c.inEachLayer(func(layer *layerBinding) error {
		if !layer.Policy.BindCreates() {
			return nil
		}
		return c.judgeIn(layer, c.entryIn(layer, e, policy.SocketFile), policy.Create)
	}); err != nil {
		return err
	}
	subject.Path = e.physical()
	if err := c.judge(subject, policy.Bind); err != nil {
		return err
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	var ours unix.Stat_t
	dir, err := c.hold(unix.Openat2(at.start, strings.TrimSuffix(at.path, e.name)+".", &how))
	if err != nil || unix.Fstat(dir, &ours) != nil || idOf(&ours) != idOf(&e.dir.stat) {
		at = location{e.dir.fd, e.name}
	}
	if at.start != unix.AT_FDCWD {
		c.workingDir = &at.start
	}
	if err := c.useUmask(); err != nil {
		return err
	}
	if err := c.act(func() error { return unixAddress(at.path).pass(unix.SYS_BIND, s.fd) }); err != nil {
		return err
	}
	if c.tracksOwnSockets() {
		c.noteSocketFile(e.dir.fd, e.name)
	}
	return nil
}

// forgetLostPort corrects the address of a TCP socket whose connect has failed or
// been undone. It still reports the port that it gave up, though listen would take
// a new one. A bind that takes no port clears that, and fails on a bound socket.
func (s *socket) forgetLostPort() error {
	if s.kind != unix.SOCK_STREAM || s.describe().Local.Port() == 0 {
		return nil
	}
	before, err := unix.GetsockoptInt(s.fd, unix.SOL_IP, unix.IP_BIND_ADDRESS_NO_PORT)
	if err == nil {
		err = unix.SetsockoptInt(s.fd, unix.SOL_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
	}
	if err != nil {
		return err
	}
	portless := slices.Clone(s.local)
	if clear(portless[familySize : familySize+2]); portless.pass(unix.SYS_BIND, s.fd) == nil {
		s.local = portless
	}
	return unix.SetsockoptInt(s.fd, unix.SOL_IP, unix.IP_BIND_ADDRESS_NO_PORT, before)
}

// listen judges only an internet socket. As on a Mac, a unix one needs no more than its bind did.
func (c *call) listen() error {
	s, err := c.callersSocket()
	if err == nil {
		err = c.confirm()
	}
	if err == nil {
		err = s.forgetLostPort()
	}
	if err != nil {
		return err
	}
	subject := policy.Subject{Socket: s.describe()}
	switch {
	case s.isInternet() && subject.Socket.Local.Port() == 0:
		// The kernel binds such a socket to a port of its choosing.
		if subject.Socket.Local, err = s.local.internet(); err == nil {
			err = c.judgeServing(subject, policy.Bind, policy.Listen)
		}
	case s.isInternet():
		err = c.judgeServing(subject, policy.Listen)
	}
	isTCP := s.isInternet() && s.kind == unix.SOCK_STREAM
	if err == nil && isTCP {
		err = c.holdListener(s, subject)
	}
	if err != nil {
		return err
	}
	listen := func() error { return c.act(func() error { return unix.Listen(s.fd, int(int32(c.rest(0)))) }) }
	if isTCP && c.tracksOwnSockets() {
		return c.listenAsOwn(s, listen)
	}
	return listen()
}
