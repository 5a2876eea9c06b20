//go:build linux

package kernelrules

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// planUnixBind is all or nothing, as Landlock does not check binding an abstract name.
func (n *network) planUnixBind(s *survey) {
	if s.allowsEveryPath() && s.allowsEveryAbstractName() {
		return
	}
	n.refuseUnix(policy.Bind)
	// One end of a socket pair could still be bound to a path.
	n.files |= landlock.MakeSocket
	n.revoke(landlock.MakeSocket)
}

// planUnixConnect grants sockets by path, and keeps abstract ones to the sandbox.
//
// Landlock lets the sandbox reach its own sockets, whatever their names. So either
// the policy must allow every name that they can have, or there must be none to
// reach. A stream cannot be reached until it listens, but a datagram socket can.
func (n *network) planUnixConnect(s *survey) {
	everyPath, everyAbstractName := s.allowsEveryPath(), s.allowsEveryAbstractName()
	checksPaths := everyPath || n.abi.Supported(landlock.ResolveUnix) != 0
	checksAbstractNames := everyAbstractName || n.abi.HasScope(landlock.AbstractSockets)
	allowsOwn := everyAbstractName && (everyPath || n.allowedWhereverMade(policy.Connect))
	if !checksPaths || !checksAbstractNames || !allowsOwn && !n.refusesListen {
		n.refuseUnix(policy.Connect)
		return
	}
	if !everyPath {
		n.grantSocketPaths()
	}
	if !allowsOwn {
		n.refuseUnixDatagrams(policy.Connect)
	}
	if !everyAbstractName {
		n.scopes |= landlock.AbstractSockets
		n.stricter("Landlock allows every abstract socket or none", policy.Connect)
	}
}

func (n *network) grantSocketPaths() {
	r := right{access: landlock.ResolveUnix, actions: []policy.Action{policy.Connect}}
	(&walk{Rules: n.Rules, right: r}).run()
	for _, name := range n.movableGrants(r, policy.SocketFile) {
		g := n.grants[name]
		n.grants[name] = grant{g.access &^ r.access, g.vnode}
		n.stricter(name+" is not granted, as the grant would follow it if it were moved or linked to a denied name", policy.Connect)
	}
}

func (n *network) refuseUnix(action policy.Action) {
	n.refuseSockets(action, "unix", seccomp.Is(0, unix.AF_UNIX))
	n.Filter.Add(unix.SYS_SOCKETPAIR, refuse, unixDatagram...)
}

func (n *network) refuseUnixDatagrams(action policy.Action) {
	n.refuseSockets(action, "unix datagram", unixDatagram...)
	n.Filter.Add(unix.SYS_SOCKETPAIR, refuse, unixDatagram...)
}

// unixDatagram matches the sockets that can send to any address, even as one of a
// pair. The kernel takes SOCK_RAW for SOCK_DGRAM.
var unixDatagram = []seccomp.Test{seccomp.Is(0, unix.AF_UNIX), ofType(unix.SOCK_STREAM).Not(), ofType(unix.SOCK_SEQPACKET).Not()}
