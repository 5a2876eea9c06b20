//go:build linux

// Package calls is the table of the Linux system calls that a policy governs.
// The filter is built from it, and the broker decodes calls by it.
package calls

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// Newest is the highest system call number that was considered when the table
// was written. Later ones get ENOSYS, and programs fall back to older ones.
const Newest = unix.SYS_RSEQ_SLICE_YIELD

// Withheld are recent calls that no rule is written for. Like those past [Newest]
// they get ENOSYS under every policy, and programs use the older calls.
var Withheld = map[uint32]string{
	unix.SYS_SETXATTRAT: "setxattrat", unix.SYS_GETXATTRAT: "getxattrat", unix.SYS_LISTXATTRAT: "listxattrat",
	unix.SYS_REMOVEXATTRAT: "removexattrat", unix.SYS_FILE_GETATTR: "file_getattr", unix.SYS_FILE_SETATTR: "file_setattr",
	unix.SYS_OPEN_TREE_ATTR: "open_tree_attr", unix.SYS_LISTNS: "listns",
}

// A Kind groups the calls that differ only in how they name their arguments.
type Kind uint8

// The kinds. Those up to Exec name a file.
const (
	Open Kind = iota + 1
	// OpenHow is openat2, whose flags are in memory. The broker turns it into an Open.
	OpenHow
	Stat
	Statx
	Statfs
	Access
	Readlink
	Chdir
	Watch
	GetXattr
	ListXattr
	SetXattr
	RemoveXattr
	Mkdir
	Mknod
	Unlink
	Rename
	Link
	Symlink
	Chmod
	Chown
	Utime
	Utimes
	Utimens
	Truncate
	Exec

	Ioctl
	Map
	Fork
	Kill
	ThreadKill
	PidfdKill
	SetOwner
	SetLimit
	Socket
	Connect
	Bind
	Listen
	SendTo
	SendMsg
	SendMmsg
	SharedMemory
	Semaphore
	MessageQueue
	Credentials
	Restrict
	AddRule
)

// Bare gives the action of each kind of call that has no subject.
var Bare = [...]policy.Action{
	Fork: policy.Fork, SharedMemory: policy.SharedMemory, Semaphore: policy.Semaphore, MessageQueue: policy.MessageQueue,
}

// An Arg is the position of an argument, from 1. Zero means that there is none.
type Arg uint8

// Index counts from 0, as the kernel does.
func (a Arg) Index() int { return int(a) - 1 }

// A Name says which arguments name a file. With no Path it is the descriptor
// Dir itself, and with no Dir the path starts from the working directory.
type Name struct{ Dir, Path Arg }

// A Call is one system call.
type Call struct {
	Number uint32
	Kind   Kind
	// From names the file, and To the new name of a rename or link.
	From, To Name
	// Flags holds the call's O_, AT_, MAP_, MSG_ or CLONE_ flags; Implied are those
	// that an older call always has.
	Flags   Arg
	Implied int
	// Rest is the first of the arguments that are particular to the kind.
	Rest Arg
}

var (
	byPath = Name{Path: 1}
	byFD   = Name{Dir: 1}
	byDir  = Name{Dir: 1, Path: 2}
)

const noFollow = unix.AT_SYMLINK_NOFOLLOW

var portable = [...]Call{
	{Number: unix.SYS_OPENAT, Kind: Open, From: byDir, Flags: 3, Rest: 4},
	{Number: unix.SYS_OPENAT2, Kind: OpenHow, From: byDir, Rest: 3},
	{Number: sysFstatat, Kind: Stat, From: byDir, Rest: 3, Flags: 4},
	{Number: unix.SYS_STATX, Kind: Statx, From: byDir, Flags: 3, Rest: 4},
	{Number: unix.SYS_STATFS, Kind: Statfs, From: byPath, Rest: 2},
	{Number: unix.SYS_FACCESSAT, Kind: Access, From: byDir, Rest: 3},
	{Number: unix.SYS_FACCESSAT2, Kind: Access, From: byDir, Rest: 3, Flags: 4},
	{Number: unix.SYS_READLINKAT, Kind: Readlink, From: byDir, Rest: 3},
	{Number: unix.SYS_CHDIR, Kind: Chdir, From: byPath},
	{Number: unix.SYS_INOTIFY_ADD_WATCH, Kind: Watch, From: Name{Path: 2}, Rest: 3},

	{Number: unix.SYS_GETXATTR, Kind: GetXattr, From: byPath, Rest: 2},
	{Number: unix.SYS_LGETXATTR, Kind: GetXattr, From: byPath, Rest: 2, Implied: noFollow},
	{Number: unix.SYS_FGETXATTR, Kind: GetXattr, From: byFD, Rest: 2},
	{Number: unix.SYS_LISTXATTR, Kind: ListXattr, From: byPath, Rest: 2},
	{Number: unix.SYS_LLISTXATTR, Kind: ListXattr, From: byPath, Rest: 2, Implied: noFollow},
	{Number: unix.SYS_FLISTXATTR, Kind: ListXattr, From: byFD, Rest: 2},
	{Number: unix.SYS_SETXATTR, Kind: SetXattr, From: byPath, Rest: 2},
	{Number: unix.SYS_LSETXATTR, Kind: SetXattr, From: byPath, Rest: 2, Implied: noFollow},
	{Number: unix.SYS_FSETXATTR, Kind: SetXattr, From: byFD, Rest: 2},
	{Number: unix.SYS_REMOVEXATTR, Kind: RemoveXattr, From: byPath, Rest: 2},
	{Number: unix.SYS_LREMOVEXATTR, Kind: RemoveXattr, From: byPath, Rest: 2, Implied: noFollow},
	{Number: unix.SYS_FREMOVEXATTR, Kind: RemoveXattr, From: byFD, Rest: 2},

	{Number: unix.SYS_MKDIRAT, Kind: Mkdir, From: byDir, Rest: 3},
	{Number: unix.SYS_MKNODAT, Kind: Mknod, From: byDir, Rest: 3},
	{Number: unix.SYS_UNLINKAT, Kind: Unlink, From: byDir, Flags: 3},
	{Number: unix.SYS_RENAMEAT, Kind: Rename, From: byDir, To: Name{3, 4}},
	{Number: unix.SYS_RENAMEAT2, Kind: Rename, From: byDir, To: Name{3, 4}, Flags: 5},
	{Number: unix.SYS_LINKAT, Kind: Link, From: byDir, To: Name{3, 4}, Flags: 5},
	{Number: unix.SYS_SYMLINKAT, Kind: Symlink, Rest: 1, From: Name{2, 3}},

	{Number: unix.SYS_FCHMOD, Kind: Chmod, From: byFD, Rest: 2},
	{Number: unix.SYS_FCHMODAT, Kind: Chmod, From: byDir, Rest: 3},
	{Number: unix.SYS_FCHMODAT2, Kind: Chmod, From: byDir, Rest: 3, Flags: 4},
	{Number: unix.SYS_FCHOWN, Kind: Chown, From: byFD, Rest: 2},
	{Number: unix.SYS_FCHOWNAT, Kind: Chown, From: byDir, Rest: 3, Flags: 5},
	{Number: unix.SYS_UTIMENSAT, Kind: Utimens, From: byDir, Rest: 3, Flags: 4},
	{Number: unix.SYS_TRUNCATE, Kind: Truncate, From: byPath, Rest: 2},
	{Number: unix.SYS_IOCTL, Kind: Ioctl, From: byFD, Rest: 2},
	// Rest is the protection.
	{Number: unix.SYS_MMAP, Kind: Map, From: Name{Dir: 5}, Rest: 3, Flags: 4},

	{Number: unix.SYS_EXECVE, Kind: Exec, From: byPath},
	{Number: unix.SYS_EXECVEAT, Kind: Exec, From: byDir, Flags: 5},
	{Number: unix.SYS_CLONE, Kind: Fork, Flags: 1},

	// Rest is the signal.
	{Number: unix.SYS_KILL, Kind: Kill, Rest: 2},
	{Number: unix.SYS_RT_SIGQUEUEINFO, Kind: Kill, Rest: 2},
	{Number: unix.SYS_TKILL, Kind: ThreadKill, Rest: 2},
	{Number: unix.SYS_TGKILL, Kind: ThreadKill, Rest: 3},
	{Number: unix.SYS_RT_TGSIGQUEUEINFO, Kind: ThreadKill, Rest: 3},
	{Number: unix.SYS_PIDFD_SEND_SIGNAL, Kind: PidfdKill, Rest: 2, Flags: 4},
	{Number: unix.SYS_FCNTL, Kind: SetOwner, Rest: 2},
	{Number: unix.SYS_PRLIMIT64, Kind: SetLimit},

	{Number: unix.SYS_SOCKET, Kind: Socket},
	{Number: unix.SYS_SOCKETPAIR, Kind: Socket},
	{Number: unix.SYS_CONNECT, Kind: Connect, Rest: 2},
	{Number: unix.SYS_BIND, Kind: Bind, Rest: 2},
	{Number: unix.SYS_LISTEN, Kind: Listen, Rest: 2},
	{Number: unix.SYS_SENDTO, Kind: SendTo, Rest: 2, Flags: 4},
	{Number: unix.SYS_SENDMSG, Kind: SendMsg, Rest: 2, Flags: 3},
	{Number: unix.SYS_SENDMMSG, Kind: SendMmsg, Rest: 2, Flags: 4},

	// An identifier can be guessed, so using one is governed like getting one.
	{Number: unix.SYS_SHMGET, Kind: SharedMemory},
	{Number: unix.SYS_SHMAT, Kind: SharedMemory},
	{Number: unix.SYS_SHMCTL, Kind: SharedMemory},
	{Number: unix.SYS_SEMGET, Kind: Semaphore},
	{Number: unix.SYS_SEMOP, Kind: Semaphore},
	{Number: unix.SYS_SEMTIMEDOP, Kind: Semaphore},
	{Number: unix.SYS_SEMCTL, Kind: Semaphore},
	{Number: unix.SYS_MSGGET, Kind: MessageQueue},
	{Number: unix.SYS_MSGSND, Kind: MessageQueue},
	{Number: unix.SYS_MSGRCV, Kind: MessageQueue},
	{Number: unix.SYS_MSGCTL, Kind: MessageQueue},

	{Number: unix.SYS_SETUID, Kind: Credentials},
	{Number: unix.SYS_SETGID, Kind: Credentials},
	{Number: unix.SYS_SETREUID, Kind: Credentials},
	{Number: unix.SYS_SETREGID, Kind: Credentials},
	{Number: unix.SYS_SETRESUID, Kind: Credentials},
	{Number: unix.SYS_SETRESGID, Kind: Credentials},
	{Number: unix.SYS_SETFSUID, Kind: Credentials},
	{Number: unix.SYS_SETFSGID, Kind: Credentials},
	{Number: unix.SYS_SETGROUPS, Kind: Credentials},
	{Number: unix.SYS_CAPSET, Kind: Credentials},
	{Number: unix.SYS_PRCTL, Kind: Credentials, Rest: 1},
	{Number: unix.SYS_LANDLOCK_RESTRICT_SELF, Kind: Restrict},
	{Number: unix.SYS_LANDLOCK_ADD_RULE, Kind: AddRule, Rest: 2, Flags: 4},
}

// All returns the calls of this architecture.
var All = sync.OnceValue(func() []Call { return append(portable[:], legacy[:]...) })

// NamesFile reports whether the call resolves a path.
func (c *Call) NamesFile() bool { return c.Kind <= Exec && c.From.Path != 0 }

// Creating are the flags with which an open can make a file.
const Creating = unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY

// SetFsxattr is the request of ioctl that sets a file's flags with its project.
const SetFsxattr = 0x401c5820

// FlagRequests are all the requests that change a file's attribute flags.
var FlagRequests = [...]uint32{unix.FS_IOC_SETFLAGS, 0x40046602, SetFsxattr}

// Pledge is an option of prctl that Linux does not have. The broker answers it.
const Pledge = 0x504c4447

// DomainLimit is the resource limit in which the broker numbers a process's own
// Landlock domain. Linux has not used it since 2.4.
const DomainLimit = unix.RLIMIT_LOCKS

// The requests of ioctl that name the process to get SIGIO.
const (
	SetFileOwner   = 0x8901
	SetSocketOwner = unix.SIOCSPGRP
)

// An Option is a socket option, or the type of a control message.
type Option struct{ Level, Name uint32 }

// SourceRoutes can send a packet to another host than the one that was judged.
var SourceRoutes = [...]Option{
	{unix.SOL_IP, unix.IP_OPTIONS}, {unix.SOL_IP, unix.IP_RETOPTS},
	{unix.SOL_IPV6, unix.IPV6_RTHDR}, {unix.SOL_IPV6, unix.IPV6_2292RTHDR}, {unix.SOL_IPV6, unix.IPV6_2292PKTOPTIONS},
}
