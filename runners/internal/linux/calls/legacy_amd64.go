//go:build linux

package calls

import "golang.org/x/sys/unix"

const sysFstatat = unix.SYS_NEWFSTATAT

// legacy are the calls that newer architectures left out.
var legacy = [...]Call{
	{Number: unix.SYS_OPEN, Kind: Open, From: byPath, Flags: 2, Rest: 3},
	{Number: unix.SYS_CREAT, Kind: Open, From: byPath, Rest: 2, Implied: unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC},
	{Number: unix.SYS_STAT, Kind: Stat, From: byPath, Rest: 2},
	{Number: unix.SYS_LSTAT, Kind: Stat, From: byPath, Rest: 2, Implied: noFollow},
	{Number: unix.SYS_ACCESS, Kind: Access, From: byPath, Rest: 2},
	{Number: unix.SYS_READLINK, Kind: Readlink, From: byPath, Rest: 2},
	{Number: unix.SYS_MKDIR, Kind: Mkdir, From: byPath, Rest: 2},
	{Number: unix.SYS_MKNOD, Kind: Mknod, From: byPath, Rest: 2},
	{Number: unix.SYS_UNLINK, Kind: Unlink, From: byPath},
	{Number: unix.SYS_RMDIR, Kind: Unlink, From: byPath, Implied: unix.AT_REMOVEDIR},
	{Number: unix.SYS_RENAME, Kind: Rename, From: byPath, To: Name{Path: 2}},
	{Number: unix.SYS_LINK, Kind: Link, From: byPath, To: Name{Path: 2}},
	{Number: unix.SYS_SYMLINK, Kind: Symlink, Rest: 1, From: Name{Path: 2}},
	{Number: unix.SYS_CHMOD, Kind: Chmod, From: byPath, Rest: 2},
	{Number: unix.SYS_CHOWN, Kind: Chown, From: byPath, Rest: 2},
	{Number: unix.SYS_LCHOWN, Kind: Chown, From: byPath, Rest: 2, Implied: noFollow},
	{Number: unix.SYS_UTIME, Kind: Utime, From: byPath, Rest: 2},
	{Number: unix.SYS_UTIMES, Kind: Utimes, From: byPath, Rest: 2},
	{Number: unix.SYS_FUTIMESAT, Kind: Utimes, From: byDir, Rest: 3},
	{Number: unix.SYS_FORK, Kind: Fork},
	{Number: unix.SYS_VFORK, Kind: Fork},
}

// LegacyDoors are this architecture's own ways round a policy.
var LegacyDoors = map[uint32]string{unix.SYS_USELIB: "uselib", unix.SYS_IOPL: "iopl", unix.SYS_IOPERM: "ioperm"}
