//go:build linux

package landlock

import "golang.org/x/sys/unix"

// Access is a set of rights over files.
type Access uint64

// The rights over files.
const (
	Execute    Access = unix.LANDLOCK_ACCESS_FS_EXECUTE
	WriteFile  Access = unix.LANDLOCK_ACCESS_FS_WRITE_FILE
	ReadFile   Access = unix.LANDLOCK_ACCESS_FS_READ_FILE
	ReadDir    Access = unix.LANDLOCK_ACCESS_FS_READ_DIR
	Remove     Access = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE
	Make       Access = unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	MakeFIFO   Access = unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	MakeDevice Access = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	MakeSocket Access = unix.LANDLOCK_ACCESS_FS_MAKE_SOCK
	Refer      Access = unix.LANDLOCK_ACCESS_FS_REFER
	Truncate   Access = unix.LANDLOCK_ACCESS_FS_TRUNCATE
	IoctlDev   Access = unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	// ResolveUnix is to connect or send to a unix socket by its path. It is not
	// needed for a socket that was made inside the sandbox.
	ResolveUnix Access = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX

	// OnFiles are the rights that can be granted on something other than a directory.
	OnFiles = Execute | WriteFile | ReadFile | Truncate | IoctlDev | ResolveUnix
)

// NetAccess is a set of rights over ports.
type NetAccess uint64

// The rights over ports. Landlock ignores other protocols, such as ICMP and UDP-Lite.
const (
	BindTCP    NetAccess = unix.LANDLOCK_ACCESS_NET_BIND_TCP
	ConnectTCP NetAccess = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	// BindUDP is also needed, on port 0, to connect or send from an unbound socket.
	BindUDP NetAccess = unix.LANDLOCK_ACCESS_NET_BIND_UDP
	// ConnectUDP is also needed to send a datagram that carries an address.
	ConnectUDP NetAccess = unix.LANDLOCK_ACCESS_NET_CONNECT_SEND_UDP
)

// A Scope is a set of things that can be reached only inside the sandbox.
type Scope uint64

// The scopes.
const (
	AbstractSockets Scope = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	Signals         Scope = unix.LANDLOCK_SCOPE_SIGNAL
)

// ABI is a version of Landlock.
type ABI int

// HasRefer is the first version in which a file can move to another directory.
const HasRefer ABI = 2

type features struct {
	files  Access
	ports  NetAccess
	scopes Scope
}

// added is what each version can restrict that the one before could not. The
// versions with nothing bring only flags.
var added = [...]features{
	2:  {files: Refer},                      // Linux 5.19
	3:  {files: Truncate},                   // 6.2
	4:  {ports: BindTCP | ConnectTCP},       // 6.7
	5:  {files: IoctlDev},                   // 6.10
	6:  {scopes: AbstractSockets | Signals}, // 6.12
	7:  {},                                  // 6.15: control of the audit log
	8:  {},                                  // 7.0: binding all threads at once
	9:  {files: ResolveUnix},                // 7.1
	10: {ports: BindUDP | ConnectUDP},       // 7.2
	11: {},                                  // 7.3: setting no_new_privs in the same call
}

// lacks returns what only later versions have.
func (abi ABI) lacks() (later features) {
	for _, f := range added[min(int(abi)+1, len(added)):] {
		later = features{later.files | f.files, later.ports | f.ports, later.scopes | f.scopes}
	}
	return later
}

// Supported returns the part of access that this version knows.
func (abi ABI) Supported(access Access) Access { return access &^ abi.lacks().files }

// SupportedPorts returns the part of access that this version knows.
func (abi ABI) SupportedPorts(access NetAccess) NetAccess { return access &^ abi.lacks().ports }

// HasScope reports whether this version knows the scope.
func (abi ABI) HasScope(scope Scope) bool { return scope&abi.lacks().scopes == 0 }
