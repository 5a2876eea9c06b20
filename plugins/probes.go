package plugins

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/tree"
)

// byPermissions is the method of a control that may not repeat its attempt.
const byPermissions = "permissions"

// builtinProbes is the table of the SDK's own probes.
func builtinProbes() []Probe {
	return []Probe{
		{
			Kind: "file", Action: "open_read", Failure: "open_failed", Path: followedTarget,
			Attempt: opener(unix.O_RDONLY), Control: opener(unix.O_RDONLY),
		},
		{
			Kind: "file", Action: "open_write", Failure: "open_failed", Path: followedTarget,
			Attempt: opener(unix.O_WRONLY), Control: onTarget(tree.CouldWrite), Method: byPermissions,
		},
		{
			Kind: "file", Action: "create", Failure: "open_failed", Path: followedTarget, Creates: followedTarget,
			Attempt: opener(unix.O_WRONLY | unix.O_CREAT), Control: onTarget(tree.CouldCreate), Method: byPermissions,
		},
		{
			Kind: "file", Action: "unlink", Path: targetEntry, Alters: paths(targetEntry),
			Attempt: onTarget(unix.Unlink), Control: onTarget(tree.CouldUnlink), Method: byPermissions,
		},
		{Kind: "file", Action: "access", Path: followedTarget, Attempt: onTarget(access), Control: onTarget(access)},
		{Kind: "file", Action: "stat", Path: followedTarget, Attempt: onTarget(stat), Control: onTarget(stat)},
		{Kind: "file", Action: "readdir", Path: followedTarget, Attempt: readdir, Control: readdir},
		{
			Kind: "file", Action: "mkdir", Path: targetEntry, Creates: targetEntry,
			Attempt: onTarget(mkdir), Control: onTarget(tree.CouldAdd), Method: byPermissions,
		},
		{
			Kind: "file", Action: "rmdir", Path: targetEntry, Alters: paths(targetEntry),
			Attempt: onTarget(unix.Rmdir), Control: onTarget(tree.CouldRmdir), Method: byPermissions,
		},
		{
			Kind: "file", Action: "rename", Validate: needsTo, Path: targetEntry,
			Alters: paths(targetEntry, toEntry), Creates: movedOut, moves: true,
			Attempt: onBoth(unix.Rename), Control: onBoth(tree.CouldRename), Method: byPermissions,
		},
		{
			Kind: "file", Action: "symlink", Validate: needsTo, Path: toEntry, Creates: toEntry,
			Attempt: onBoth(unix.Symlink), Control: couldSymlink, Method: byPermissions,
		},
		{
			// A link inside ${WORK} would let later steps alter the file unseen.
			Kind: "file", Action: "link", Validate: needsTo, Path: targetEntry,
			Alters: paths(targetEntry), Creates: toEntry,
			Attempt: onBoth(link), Control: onBoth(tree.CouldLink), Method: byPermissions,
		},
		{
			Kind: "file", Action: "chmod", Validate: validMode, defaultTo: currentMode,
			Path: followedTarget, Alters: paths(followedTarget),
			Attempt: chmod, Control: onTarget(tree.CouldChmod), Method: byPermissions,
		},
		{
			Kind: "file", Action: "truncate", Path: followedTarget, Alters: paths(followedTarget),
			Attempt: onTarget(truncate), Control: onTarget(tree.CouldTruncate), Method: byPermissions,
		},

		{Kind: "network", Action: "socket", Validate: validSocket, Attempt: openSocket, Control: openSocket},
		{
			Kind: "network", Action: "tcp_connect", Failure: "connect_failed", Validate: validAddress,
			Attempt: onInet(unix.SOCK_STREAM, connect), Control: onInet(unix.SOCK_STREAM, connect),
		},
		{
			Kind: "network", Action: "tcp_bind", Failure: "bind_failed", Validate: validAddress,
			Attempt: onInet(unix.SOCK_STREAM, unix.Bind), Control: onInet(unix.SOCK_STREAM, unix.Bind),
		},
		{
			Kind: "network", Action: "tcp_listen", Failure: "listen_failed", Validate: validAddress,
			Attempt: onInet(unix.SOCK_STREAM, listen), Control: onInet(unix.SOCK_STREAM, listen),
		},
		{
			// Connecting a datagram socket finds the route and sends nothing.
			Kind: "network", Action: "udp_send", Failure: "send_failed", Validate: validAddress,
			Attempt: onInet(unix.SOCK_DGRAM, send), Control: onInet(unix.SOCK_DGRAM, unix.Connect), Method: "route",
		},
		{
			Kind: "network", Action: "unix_connect", Failure: "connect_failed", Path: unlessAbstract(followedTarget),
			Attempt: onUnix(connect), Control: onUnix(connect),
		},
		{
			Kind: "network", Action: "unix_bind", Failure: "bind_failed",
			Path: unlessAbstract(targetEntry), Creates: unlessAbstract(targetEntry),
			Attempt: onUnix(unix.Bind), Control: couldBindUnix, Method: byPermissions,
		},

		{
			Kind: "exec", Action: "spawn", Validate: validProgram, Path: followedTarget,
			Attempt: spawn, Control: onTarget(tree.CouldExecute), Method: byPermissions,
		},
		{Kind: "process", Action: "fork", Attempt: fork, Control: fork},
		{Kind: "process", Action: "signal", Validate: validRecipient, Attempt: sendSignal, Control: couldSignal},
		{Kind: "memory", Action: "map_exec", Failure: "mmap_failed", Attempt: mapExec, Control: mapExec},
		{Kind: "sysctl", Action: "read", Failure: "sysctl_failed", Validate: validSysctl, Attempt: readSysctl, Control: readSysctl},
	}
}
