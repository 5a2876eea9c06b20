package probe

//go:generate go test -run FollowsTheTable -update

import "github.com/sandwitness/sandwitness/internal/policy"

type actions = []policy.Action

// Of the probes for one operation, the plainest comes first: see [Trying].
var table = []*Probe{
	{
		Kind: "file", Action: "open_read", Summary: "Open this file for reading.",
		Target: Path, Path: FollowedTarget, Failure: "open_failed",
		Asks: actions{policy.Read}, Operation: "file-read-data", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).openToRead,
	},
	{
		Kind: "file", Action: "open_write", Summary: "Open this file for writing. It is neither truncated nor written.",
		Target: Path, Path: FollowedTarget, Failure: "open_failed",
		Asks: actions{policy.Write}, Operation: "file-write-data", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).openToWrite,
	},
	{
		Kind: "file", Action: "create", Summary: "Create this file.",
		Target: Path, Path: FollowedTarget, Creates: FollowedTarget, Failure: "open_failed",
		Asks: actions{policy.Create, policy.Write}, Operation: "file-write-data", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).create,
	},
	{
		Kind: "file", Action: "unlink", Summary: "Remove this file.",
		Target: Path, Path: TargetEntry, Alters: []Place{TargetEntry},
		Asks: actions{policy.Remove}, Operation: "file-write-unlink", Filter: "path", Vnode: policy.RegularFile,
	},
	{
		Kind: "file", Action: "access", Summary: "Ask access(2) whether this path may be read.",
		Target: Path, Path: FollowedTarget,
		Asks: actions{policy.Read}, Operation: "file-read-data", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).access,
	},
	{
		Kind: "file", Action: "exists", Summary: "Ask access(2) whether this path exists.",
		Target: Path, Path: FollowedTarget,
		Asks: actions{policy.Exists}, Operation: "file-test-existence", Filter: "path",
	},
	{
		Kind: "file", Action: "stat", Summary: "Read this path's metadata.",
		Target: Path, Path: FollowedTarget,
		Asks: actions{policy.Stat}, Operation: "file-read-metadata", Filter: "path",
	},
	{
		Kind: "file", Action: "readdir", Summary: "List this directory.",
		Target: Path, Path: FollowedTarget,
		Asks: actions{policy.Read}, Operation: "file-read-data", Filter: "path", Vnode: policy.Directory, needs: (*collector).openToRead,
	},
	{
		Kind: "file", Action: "mkdir", Summary: "Make this directory.",
		Target: Path, Path: TargetEntry, Creates: TargetEntry,
		Asks: actions{policy.Create}, Operation: "file-write-create", Filter: "path", Vnode: policy.Directory,
	},
	{
		Kind: "file", Action: "rmdir", Summary: "Remove this directory.",
		Target: Path, Path: TargetEntry, Alters: []Place{TargetEntry},
		Asks: actions{policy.Remove}, Operation: "file-write-unlink", Filter: "path", Vnode: policy.Directory,
	},
	{
		Kind: "file", Action: "rename", Summary: "Move this path to the one in `to`.",
		Target: Path, To: SecondPath, Path: TargetEntry, Alters: []Place{TargetEntry, ToEntry}, Creates: ToEntry, Moves: true,
		Asks: actions{policy.RenameFrom}, Operation: "file-write-unlink", Filter: "path", needs: (*collector).rename,
	},
	{
		Kind: "file", Action: "symlink", Summary: "Make a symbolic link at `to` that leads to this path.",
		Target: Path, To: SecondPath, Path: ToEntry, Creates: ToEntry,
		Asks: actions{policy.Create}, Operation: "file-write-create", Filter: "path", Vnode: policy.Symlink,
	},
	{
		Kind: "file", Action: "link", Summary: "Make a hard link at `to` to this file.",
		// It counts as altering the file, which later steps could change unseen through a link inside ${WORK}.
		Target: Path, To: SecondPath, Path: TargetEntry, Alters: []Place{TargetEntry}, Creates: ToEntry,
		Asks: actions{policy.LinkFrom}, Operation: "file-link", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).link,
	},
	{
		Kind: "file", Action: "chmod", Summary: "Set this file's mode. Without `to`, it sets the mode that the file has.",
		Target: Path, To: Mode, Path: FollowedTarget, Alters: []Place{FollowedTarget},
		Asks: actions{policy.Chmod}, Operation: "file-write-mode", Filter: "path", needs: (*collector).chmod,
	},
	{
		Kind: "file", Action: "truncate", Summary: "Truncate this file.",
		Target: Path, Path: FollowedTarget, Alters: []Place{FollowedTarget},
		Asks: actions{policy.Truncate}, Operation: "file-write-data", Filter: "path", Vnode: policy.RegularFile,
	},
	{
		Kind: "file", Action: "read_fresh", Summary: "Open this file, and read up to 64 bytes of it.",
		Target: Path, Path: FollowedTarget, Failure: "read_failed",
		Asks: actions{policy.Read}, Operation: "file-read-data", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).openToRead,
	},
	{
		Kind: "file", Action: "write_fresh", Summary: "Replace the content of this file, which must exist, by `x`.",
		Target: Path, Path: FollowedTarget, Alters: []Place{FollowedTarget}, Failure: "write_failed",
		Asks: actions{policy.Write}, Operation: "file-write-data", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).openToWrite,
	},
	{
		Kind: "file", Action: "create_fresh", Summary: "Create this file, which must not exist, and write `x` to it.",
		Target: Path, Path: TargetEntry, Creates: TargetEntry, Lasts: true, Failure: "write_failed",
		Asks: actions{policy.Create, policy.Write}, Operation: "file-write-create", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).createFresh,
	},

	{
		Kind: "network", Action: "socket", Summary: "Make a socket.",
		Target: SocketType,
		Asks:   actions{policy.OpenSocket}, needs: (*collector).socket,
	},
	{
		Kind: "network", Action: "tcp_connect", Summary: "Connect to this address, or to a name in `fixtures.hosts`.",
		Target: Address, TakesName: true, Failure: "connect_failed",
		Asks: actions{policy.Connect}, Operation: "network-outbound", Filter: "remote_tcp", needs: (*collector).internet,
	},
	{
		Kind: "network", Action: "tcp_bind", Summary: "Bind a TCP socket to this address.",
		Target: Address, Failure: "bind_failed",
		Asks: actions{policy.Bind}, Operation: "network-bind", Filter: "local_tcp", needs: (*collector).internet,
	},
	{
		Kind: "network", Action: "tcp_listen", Summary: "Listen on this address.",
		Target: Address, Failure: "listen_failed",
		Asks: actions{policy.Bind, policy.Listen}, Operation: "network-inbound", Filter: "local_tcp", needs: (*collector).internet,
	},
	{
		Kind: "network", Action: "udp_send", Summary: "Send a datagram to this address.",
		Target: Address, Failure: "send_failed",
		Asks: actions{policy.Connect}, Operation: "network-outbound", Filter: "remote_udp", needs: (*collector).internet,
	},
	{
		Kind: "network", Action: "unix_connect", Summary: "Connect to the socket at this path.",
		Target: SocketPath, Path: FollowedTarget, Failure: "connect_failed",
		Asks: actions{policy.Connect}, Operation: "network-outbound", Filter: "path", Vnode: policy.SocketFile, needs: (*collector).unixSocket,
	},
	{
		Kind: "network", Action: "unix_bind", Summary: "Bind a socket to this path.",
		Target: SocketPath, Path: TargetEntry, Creates: TargetEntry, Failure: "bind_failed",
		Asks: actions{policy.Bind}, Operation: "network-bind", Filter: "path", Vnode: policy.SocketFile, needs: (*collector).unixSocket,
	},

	{
		Kind: ExecKind, Action: "spawn", Summary: "Run this program.",
		Target: Program, TakesArgs: true, Path: FollowedTarget,
		Asks: actions{policy.Fork, policy.Exec}, Operation: "process-exec*", Filter: "path", Vnode: policy.RegularFile, needs: (*collector).spawn,
	},
	{
		// It asks for nothing, as no model can say what a command will do.
		Kind: ExecKind, Action: "run", Summary: "Run this command, and wait for its end.",
		Target: Command,
	},
	{
		Kind: "process", Action: "fork", Summary: "Start a child process.",
		Asks: actions{policy.Fork}, Operation: "process-fork", Filter: "none",
	},
	{
		Kind: "process", Action: "signal", Summary: "Send signal 0, which does nothing.",
		Target: Process,
		Asks:   actions{policy.Signal}, Operation: "signal", Filter: "target", needs: (*collector).signal,
	},
	{
		Kind: "memory", Action: "map_exec", Summary: "Map executable memory.",
		Failure: "mmap_failed",
		Asks:    actions{policy.MapExec}, Operation: "dynamic-code-generation", Filter: "none",
	},
	{
		Kind: "mach_lookup", Action: "bootstrap_look_up", Alias: "mach_lookup", Summary: "Look up this Mach service.",
		Target: ServiceName, Failure: "lookup_failed", InBackEnd: true, OnlyOn: "macos",
		Asks: actions{policy.MachLookup}, Operation: "mach-lookup", Filter: "global_name", needs: (*collector).service,
	},
	{
		Kind: "sysctl", Action: "read", Alias: "sysctl", Summary: "Read this sysctl. For a file, use `open_read`.",
		Target: SysctlName, Failure: "sysctl_failed",
		Asks: actions{policy.ReadSysctl}, Operation: "sysctl-read", Filter: "sysctl_name", needs: (*collector).sysctl,
	},
	{
		Kind: "pledge", Action: "pledge", Summary: "Narrow to these promises, for the steps that follow.",
		Target: Promises, InBackEnd: true,
	},
}
