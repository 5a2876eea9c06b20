package policy

import "net/netip"

// A Subject is what an operation is done to. A filter on something that the
// subject does not have, such as a path filter on a TCP address, does not match.
type Subject struct {
	// Path is the physical path of a file or of a unix socket.
	Path string
	// Vnode is the type of the file at Path, or of the one about to be made.
	Vnode Vnode
	// Name is a name that is no path, and NameKind the filter that tests it:
	// "global-name", "sysctl-name" and so on.
	NameKind, Name string
	// Socket is set for operations on a socket.
	Socket *Socket
	// Process is how the target of a signal stands to its sender.
	Process Relation
	// Own is set for a thing that the sandbox itself made: a pseudo-terminal, a file in
	// /dev/shm, a socket that it listens on, or a process's folder in /proc.
	Own bool
	// New is set when a file is read or written by the very open that makes it.
	New bool
	// Found is set for the new name of a rename, once the broker has looked at what is moved.
	Found Finding
	// Bare asks about the operation alone: every filtered rule is skipped, even
	// one whose filter is a negation or cannot be evaluated.
	Bare bool
}

// Vnode is a type of file. The zero value means that the type is not known.
type Vnode uint8

// The types of file. A terminal is a character device too.
const (
	RegularFile Vnode = iota + 1
	Directory
	Symlink
	BlockDevice
	CharacterDevice
	SocketFile
	FIFO
	TTY
)

// String returns the name that SBPL's vnode-type filter uses.
func (v Vnode) String() string {
	names := [...]string{
		0: "UNKNOWN", RegularFile: "REGULAR-FILE", Directory: "DIRECTORY", Symlink: "SYMLINK",
		BlockDevice: "BLOCK-DEVICE", CharacterDevice: "CHARACTER-DEVICE", SocketFile: "SOCKET",
		FIFO: "FIFO", TTY: "TTY",
	}
	if int(v) >= len(names) {
		return names[0]
	}
	return names[v]
}

// A Socket describes a socket and the addresses of an operation on it.
type Socket struct {
	// Domain and Type are spelled as in C, such as "AF_INET" and "SOCK_STREAM",
	// because the numbers differ between systems.
	Domain, Type string
	// Protocol is the third argument of socket(2).
	Protocol int
	// Local is the zero value while the socket is unbound, and Remote while it
	// has no peer.
	Local, Remote netip.AddrPort
	// Host is the normalized name by which Remote was reached, or empty. With a
	// Host, Remote may have a port and no address.
	Host string
	// These are set if that end is known to have the address of one of our interfaces.
	LocalIsThisMachine, RemoteIsThisMachine bool
}

// Relation is a set of ways in which one process stands to another.
type Relation uint8

// The relations. A process is in its own group and in its own sandbox.
const (
	Self Relation = 1 << iota
	Child
	SameGroup
	SameSandbox
	Outside
)

// Filter returns the narrowest filter that matches the subject, or nil if no
// filter can tell it from others.
func (s *Subject) Filter() Filter {
	switch {
	case s.Path != "":
		return Text{Key: PathKey, Value: s.Path}
	case s.NameKind != "":
		return Text{Key: s.NameKind, Value: s.Name}
	case s.Process&Self != 0:
		return Target{"self"}
	case s.Process&SameSandbox != 0:
		return Target{"same-sandbox"}
	case s.Socket == nil:
		return nil
	}
	address, remote := s.Socket.address()
	if !address.IsValid() && !remote {
		return nil
	}
	return Address{Remote: remote, Protocol: s.Socket.transport(), Localhost: isLocalhost(address.Addr()), Port: int(address.Port())}
}

// address returns the peer's address if there is one, and else the socket's own.
func (s *Socket) address() (address netip.AddrPort, remote bool) {
	if s.Remote.IsValid() || s.Host != "" {
		return s.Remote, true
	}
	return s.Local, false
}

func (s *Socket) transport() string {
	if s.Type == streamType {
		return "tcp"
	}
	return "udp"
}
