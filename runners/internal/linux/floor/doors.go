//go:build linux

package floor

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// unseen are the calls that keep their arguments where a filter cannot read
// them. They get ENOSYS, on which programs use the older calls.
var unseen = [...]uint32{
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
}

// doors are the calls that reach a file without its path, change what a path
// means, or get the kernel to act for the caller.
var doors = [...]uint32{
	unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_NAME_TO_HANDLE_AT, unix.SYS_FANOTIFY_INIT, unix.SYS_FANOTIFY_MARK,
	unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_MOUNT_SETATTR, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS,
	unix.SYS_ACCT, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD,
	unix.SYS_REBOOT, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
}

// reshaping are the requests of ioctl that copy, make, remove or lock up files
// through a descriptor that was opened only to read.
var reshaping = [...]uint32{
	unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY,
	0x50009401, 0x5000940e, 0x5000940f, 0x50009417, 0x50009418, 0x5000943f, // Btrfs's snapshots and subvolumes
}

const namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// closeDoors shuts the ways round both layers. Its rules come first in the filter.
func (f *Floor) closeDoors() {
	missing := seccomp.Fail(unix.ENOSYS)
	if f.confines() || f.limits(policy.SetID) {
		for _, number := range unseen {
			f.Filter.Add(number, missing)
		}
		f.answerOpenat2()
	}
	if f.brokered {
		// Were the broker to die, a newer listener could answer its calls.
		f.Filter.Add(unix.SYS_SECCOMP, seccomp.Fail(unix.EBUSY), seccomp.AnyOf(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER))
	}
	if !f.confines() {
		return
	}
	for _, number := range append(doors[:], calls.LegacyDoors[:]...) {
		f.Filter.Add(number, refuse)
	}
	f.Filter.Add(unix.SYS_CLONE3, missing)
	f.Filter.Add(unix.SYS_CLONE, refuse, seccomp.AnyOf(0, namespaces))
	// In clone, the bit of CLONE_NEWTIME is part of the exit signal.
	f.Filter.Add(unix.SYS_UNSHARE, refuse, seccomp.AnyOf(0, namespaces|unix.CLONE_NEWTIME))
	// These type into the terminal, and so into the user's unconfined shell.
	f.answerIoctl(refuse, unix.TIOCSTI, unix.TIOCLINUX)
	f.answerIoctl(refuse, reshaping[:]...)
	// A device made under an allowed name is a way to whatever it holds.
	each(func(c calls.Call) {
		for _, device := range [...]uint32{unix.S_IFCHR, unix.S_IFBLK} {
			f.Filter.Add(c.Number, refuse, seccomp.Masked(c.Rest.Index(), unix.S_IFMT, device))
		}
	}, calls.Mknod)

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
		f.Filter.Add(unix.SYS_SETHOSTNAME, refuse)
		f.Filter.Add(unix.SYS_SETDOMAINNAME, refuse)
	}
	if f.limits(policy.Connect, policy.Bind, policy.Listen) {
		f.closeNetworkDoors()
	}
}

const socketTypeMask = 0xf

// closeNetworkDoors leaves only the protocols whose addresses are judged.
func (f *Floor) closeNetworkDoors() {
	unsupported := seccomp.Fail(unix.EPROTONOSUPPORT)
	for _, domain := range [...]uint32{unix.AF_INET, unix.AF_INET6} {
		inDomain := seccomp.Is(0, domain)
		stream, datagram := seccomp.Masked(1, socketTypeMask, unix.SOCK_STREAM), seccomp.Masked(1, socketTypeMask, unix.SOCK_DGRAM)
		f.Filter.Add(unix.SYS_SOCKET, refuse, inDomain, stream.Not(), datagram.Not())
		// MPTCP, SCTP and SMC are streams that Landlock does not take for TCP.
		f.Filter.Add(unix.SYS_SOCKET, unsupported, inDomain, stream, seccomp.Is(2, 0).Not(), seccomp.Is(2, unix.IPPROTO_TCP).Not())
	}
	for _, domain := range [...]uint32{unix.AF_PACKET, unix.AF_XDP, unix.AF_SMC, unix.AF_RDS, unix.AF_TIPC, unix.AF_RXRPC, unix.AF_VSOCK} {
		f.Filter.Add(unix.SYS_SOCKET, refuse, seccomp.Is(0, domain))
	}
	for _, option := range calls.SourceRoutes {
		f.Filter.Add(unix.SYS_SETSOCKOPT, refuse, seccomp.Is(1, option.Level), seccomp.Is(2, option.Name))
	}
	each(func(c calls.Call) {
		f.Filter.Add(c.Number, seccomp.Fail(unix.EOPNOTSUPP), seccomp.AnyOf(c.Flags.Index(), unix.MSG_FASTOPEN))
	}, calls.SendTo, calls.SendMsg, calls.SendMmsg)
}
