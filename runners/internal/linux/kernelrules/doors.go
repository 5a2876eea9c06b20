//go:build linux

package kernelrules

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// A side door is a call that gets round a policy without breaking any of its rules.
// In exact mode the broker logs each refusal, with the call's name and the reason.

// names gives calls their names, by number.
type names map[uint32]string

// doors are shut whole while the policy denies anything.
var doors = [...]struct {
	errno  unix.Errno
	reason string
	calls  names
}{
	{unix.EPERM, "it reaches a file without its path", names{
		unix.SYS_OPEN_BY_HANDLE_AT: "open_by_handle_at", unix.SYS_NAME_TO_HANDLE_AT: "name_to_handle_at",
		unix.SYS_FANOTIFY_INIT: "fanotify_init", unix.SYS_FANOTIFY_MARK: "fanotify_mark",
	}},
	{unix.EPERM, "a mount or a new root would change what a path means", names{
		unix.SYS_OPEN_TREE: "open_tree", unix.SYS_MOVE_MOUNT: "move_mount", unix.SYS_FSOPEN: "fsopen", unix.SYS_FSCONFIG: "fsconfig",
		unix.SYS_FSMOUNT: "fsmount", unix.SYS_FSPICK: "fspick", unix.SYS_MOUNT: "mount", unix.SYS_UMOUNT2: "umount2",
		unix.SYS_MOUNT_SETATTR: "mount_setattr", unix.SYS_PIVOT_ROOT: "pivot_root", unix.SYS_CHROOT: "chroot",
	}},
	{unix.EPERM, namespaceReason, names{unix.SYS_SETNS: "setns"}},
	{unix.EPERM, kernelReason, names{
		unix.SYS_ACCT: "acct", unix.SYS_SWAPON: "swapon", unix.SYS_SWAPOFF: "swapoff", unix.SYS_QUOTACTL: "quotactl",
		unix.SYS_QUOTACTL_FD: "quotactl_fd", unix.SYS_INIT_MODULE: "init_module", unix.SYS_FINIT_MODULE: "finit_module",
		unix.SYS_DELETE_MODULE: "delete_module", unix.SYS_KEXEC_LOAD: "kexec_load", unix.SYS_KEXEC_FILE_LOAD: "kexec_file_load",
		unix.SYS_REBOOT: "reboot", unix.SYS_BPF: "bpf", unix.SYS_PERF_EVENT_OPEN: "perf_event_open", unix.SYS_VHANGUP: "vhangup",
	}},
	{unix.EPERM, kernelReason, calls.LegacyDoors},
	{unix.ENOSYS, "the kernel's keyrings hold credentials that no rule covers, and can start a program outside the sandbox", names{
		unix.SYS_ADD_KEY: "add_key", unix.SYS_REQUEST_KEY: "request_key", unix.SYS_KEYCTL: "keyctl",
	}},
	{unix.ENOSYS, "it does what a file in /proc or /dev does, and a rule about that file would not cover it", names{
		unix.SYS_STATMOUNT: "statmount", unix.SYS_LISTMOUNT: "listmount", unix.SYS_SYSLOG: "syslog", unix.SYS_LSM_SET_SELF_ATTR: "lsm_set_self_attr",
	}},
	{unix.ENOSYS, "its flags are in memory, where a filter cannot read them; clone does nearly all that it does", names{unix.SYS_CLONE3: "clone3"}},
}

const (
	namespaceReason = "a new namespace would change what paths, addresses and pids mean, so turn off any sandbox of the program's own"
	kernelReason    = "it has the kernel act for the program, where no policy applies"
)

var ioURing = names{
	unix.SYS_IO_URING_SETUP: "io_uring_setup", unix.SYS_IO_URING_ENTER: "io_uring_enter", unix.SYS_IO_URING_REGISTER: "io_uring_register",
}

// reshaping are the requests of ioctl that copy, make, remove or lock up files
// through a descriptor that was opened only to read.
var reshaping = [...]uint32{
	unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY,
	0x50009401, 0x5000940e, 0x5000940f, 0x50009417, 0x50009418, 0x5000943f, // Btrfs's snapshots and subvolumes
}

const namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

func (f *Rules) shut(calls names, errno unix.Errno, reason string) {
	for number, name := range calls {
		f.Filter.Add(number, seccomp.Fail(errno).Because(name, reason))
	}
}

// closeDoors shuts the ways round both layers. Its rules come first in the filter.
func (f *Rules) closeDoors() {
	f.shut(calls.Withheld, unix.ENOSYS, "no rule is written for this recent call; programs fall back on an older one")
	if f.confines() || f.limits(policy.SetID) {
		f.shut(ioURing, unix.ENOSYS, "io_uring makes calls that no filter sees")
		f.answerOpenat2()
	}
	if f.brokered {
		newListener := seccomp.AnyOf(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		f.Filter.Add(unix.SYS_SECCOMP, seccomp.Fail(unix.EBUSY).Because("seccomp", "Linux allows one seccomp listener, and the broker is it"), newListener)
	}
	if !f.confines() {
		return
	}
	for _, door := range doors {
		f.shut(door.calls, door.errno, door.reason)
	}
	f.listShutOperations()
	if f.brokered {
		f.shut(names{unix.SYS_PIDFD_GETFD: "pidfd_getfd"}, unix.EPERM, "it could take descriptors from a thread that the broker adds to the program")
	}
	f.Filter.Add(unix.SYS_CLONE, refuse.Because("clone", namespaceReason), seccomp.AnyOf(0, namespaces))
	// In clone, the bit of CLONE_NEWTIME is part of the exit signal.
	f.Filter.Add(unix.SYS_UNSHARE, refuse.Because("unshare", namespaceReason), seccomp.AnyOf(0, namespaces|unix.CLONE_NEWTIME))
	f.answerIoctl(refuse.Because("ioctl", "it would type into the terminal or hang it up, and so reach the unconfined shell"),
		unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCVHANGUP)
	f.answerIoctl(refuse.Because("ioctl", "it changes files through a descriptor that was opened only to read"), reshaping[:]...)
	for _, c := range callsOf(calls.Mknod) {
		for _, device := range [...]uint32{unix.S_IFCHR, unix.S_IFBLK} {
			f.Filter.Add(c.Number, refuse.Because("mknod", "a device made under an allowed name is a way to whatever it holds"),
				seccomp.Masked(c.Rest.Index(), unix.S_IFMT, device))
		}
	}

	if f.limits(policy.Create, policy.Remove) {
		f.shut(names{unix.SYS_MQ_OPEN: "mq_open", unix.SYS_MQ_UNLINK: "mq_unlink"}, unix.ENOSYS,
			"a POSIX message queue is a file that is made and removed without a path")
	}
	if f.limits(policy.Signal) {
		// A limit set on another process has the kernel signal it.
		byPID := refuse
		if f.brokered {
			byPID = trap
		}
		for _, null := range seccomp.Null(2) {
			f.Filter.Add(unix.SYS_PRLIMIT64, byPID, seccomp.Is(0, 0).Not(), null.Not())
		}
	}
	if f.limits(policy.WriteSysctl) {
		f.shut(names{unix.SYS_SETHOSTNAME: "sethostname", unix.SYS_SETDOMAINNAME: "setdomainname"}, unix.EPERM, "it sets a sysctl without its name")
	}
	if f.limits(policy.Connect, policy.Bind, policy.Listen) {
		f.closeNetworkDoors()
	}
}

// listShutOperations records a gap for each side door that a rule names, as no such rule is followed exactly.
func (f *Rules) listShutOperations() {
	for _, operation := range f.policy.Needs(policy.Reshape) {
		if slices.ContainsFunc(f.policy.Rules(), func(rule *policy.Rule) bool { return rule.Operation == operation }) {
			const reason = "chroot, mounts, namespaces and making a device are all refused, on every path, while the policy denies anything"
			f.Stricter = append(f.Stricter, Gap{Operation: operation, Reason: reason})
		}
	}
}

// answerOpenat2 hands every openat2 to the broker, as its flags are in memory where
// a filter cannot read them. With no broker it gets ENOSYS, and programs use openat.
func (f *Rules) answerOpenat2() {
	if !f.brokered {
		f.Filter.Add(unix.SYS_OPENAT2, seccomp.Fail(unix.ENOSYS))
		return
	}
	f.Filter.Add(unix.SYS_OPENAT2, trap)
	// The kernel lets only the process that opened a file link it by its descriptor,
	// and that may now be the broker.
	const flagsArg = 4
	f.Filter.Add(unix.SYS_LINKAT, trap, seccomp.AnyOf(flagsArg, unix.AT_EMPTY_PATH))
}

const socketTypeMask = 0xf

// closeNetworkDoors leaves only the protocols whose addresses are judged.
func (f *Rules) closeNetworkDoors() {
	const unjudged = "the addresses of this kind of socket cannot be judged"
	refuseSocket, unsupported := refuse.Because("socket", unjudged), seccomp.Fail(unix.EPROTONOSUPPORT).Because("socket", unjudged)
	for _, domain := range [...]uint32{unix.AF_INET, unix.AF_INET6} {
		inDomain := seccomp.Is(0, domain)
		stream, datagram := ofType(unix.SOCK_STREAM), ofType(unix.SOCK_DGRAM)
		f.Filter.Add(unix.SYS_SOCKET, refuseSocket, inDomain, stream.Not(), datagram.Not())
		// MPTCP, SCTP and SMC are streams that Landlock does not take for TCP.
		f.Filter.Add(unix.SYS_SOCKET, unsupported, inDomain, stream, seccomp.Is(2, 0).Not(), seccomp.Is(2, unix.IPPROTO_TCP).Not())
	}
	for _, domain := range [...]uint32{unix.AF_PACKET, unix.AF_XDP, unix.AF_SMC, unix.AF_RDS, unix.AF_TIPC, unix.AF_RXRPC, unix.AF_VSOCK} {
		f.Filter.Add(unix.SYS_SOCKET, refuseSocket, seccomp.Is(0, domain))
	}
	sourceRoute := refuse.Because("setsockopt", "a source route could take a packet to another host than the one that was judged")
	for _, option := range calls.SourceRoutes {
		f.Filter.Add(unix.SYS_SETSOCKOPT, sourceRoute, seccomp.Is(1, option.Level), seccomp.Is(2, option.Name))
	}
	fastOpen := seccomp.Fail(unix.EOPNOTSUPP).Because("sendto", "TCP fast open connects without connect")
	for _, c := range callsOf(calls.SendTo, calls.SendMsg, calls.SendMmsg) {
		f.Filter.Add(c.Number, fastOpen, seccomp.AnyOf(c.Flags.Index(), unix.MSG_FASTOPEN))
	}
}
