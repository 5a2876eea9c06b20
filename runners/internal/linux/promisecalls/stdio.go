//go:build linux

package promisecalls

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// Runtime admits what a Go thread cannot do without, whatever it has promised.
// A worker needs it to report, and before the broker is listening.
func Runtime(filter *seccomp.Filter) {
	for _, number := range [...]uint32{
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_CLOSE, unix.SYS_FUTEX, unix.SYS_MADVISE, unix.SYS_MUNMAP, unix.SYS_SCHED_YIELD,
		unix.SYS_NANOSLEEP, unix.SYS_RT_SIGPROCMASK, unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_EPOLL_PWAIT, unix.SYS_CLOCK_GETTIME,
	} {
		filter.Admit(number)
	}
	filter.Admit(unix.SYS_MMAP, seccomp.Masked(2, unix.PROT_EXEC, 0))
	filter.Admit(unix.SYS_PRCTL, seccomp.Is(0, unix.PR_SET_VMA))
	filter.Admit(unix.SYS_TGKILL, seccomp.Is(0, seccomp.OwnPID), seccomp.Is(2, uint32(unix.SIGURG)))
}

func (t table) stdio() {
	const stdio = pledge.Stdio
	t.allow(0, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_RT_SIGRETURN, unix.SYS_RESTART_SYSCALL)
	// The kernel rules answer these with ENOSYS, and the caller then uses an older call.
	t.allow(0, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP)
	t.allow(stdio,
		unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_PREADV2,
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_PWRITEV2,
		unix.SYS_LSEEK, unix.SYS_CLOSE, unix.SYS_CLOSE_RANGE, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_GETDENTS64,
		unix.SYS_FSTAT, unix.SYS_FSTATFS, unix.SYS_FGETXATTR, unix.SYS_FLISTXATTR, unix.SYS_FCHDIR, unix.SYS_UMASK,
		unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNC_FILE_RANGE, unix.SYS_FADVISE64,
		unix.SYS_READAHEAD, unix.SYS_SENDFILE, unix.SYS_COPY_FILE_RANGE, unix.SYS_SPLICE, unix.SYS_TEE,
		unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_SENDMSG, unix.SYS_SENDMMSG, unix.SYS_SHUTDOWN,
		unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT,

		unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2,
		unix.SYS_EVENTFD2, unix.SYS_SIGNALFD4, unix.SYS_TIMERFD_CREATE, unix.SYS_TIMERFD_SETTIME, unix.SYS_TIMERFD_GETTIME,
		unix.SYS_INOTIFY_INIT1, unix.SYS_INOTIFY_RM_WATCH,

		unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MADVISE, unix.SYS_MSYNC, unix.SYS_MINCORE, unix.SYS_MSEAL,
		unix.SYS_MLOCK, unix.SYS_MUNLOCK, unix.SYS_MEMBARRIER, unix.SYS_MEMFD_CREATE, unix.SYS_PKEY_ALLOC, unix.SYS_PKEY_FREE,
		unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY, unix.SYS_MBIND, unix.SYS_MLOCK2,

		unix.SYS_FUTEX, unix.SYS_FUTEX_WAITV, unix.SYS_SET_ROBUST_LIST, unix.SYS_SET_TID_ADDRESS, unix.SYS_RSEQ, unix.SYS_RSEQ_SLICE_YIELD,
		unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_GETPARAM, unix.SYS_SCHED_GETSCHEDULER, unix.SYS_SCHED_GETATTR,
		unix.SYS_SCHED_GET_PRIORITY_MAX, unix.SYS_SCHED_GET_PRIORITY_MIN, unix.SYS_GETCPU, unix.SYS_WAIT4, unix.SYS_WAITID,

		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGPENDING, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT,
		unix.SYS_SIGALTSTACK,

		unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_NANOSLEEP, unix.SYS_GETTIMEOFDAY,
		unix.SYS_GETITIMER, unix.SYS_SETITIMER, unix.SYS_TIMER_CREATE, unix.SYS_TIMER_SETTIME, unix.SYS_TIMER_GETTIME,
		unix.SYS_TIMER_GETOVERRUN, unix.SYS_TIMER_DELETE, unix.SYS_TIMES,

		unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETPGID, unix.SYS_GETSID, unix.SYS_GETUID, unix.SYS_GETEUID,
		unix.SYS_GETGID, unix.SYS_GETEGID, unix.SYS_GETRESUID, unix.SYS_GETRESGID, unix.SYS_GETGROUPS, unix.SYS_CAPGET,
		unix.SYS_GETRLIMIT, unix.SYS_GETRUSAGE, unix.SYS_GETRANDOM, unix.SYS_UNAME, unix.SYS_SYSINFO,

		// A program may confine itself further.
		unix.SYS_SECCOMP, unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_ADD_RULE, unix.SYS_LANDLOCK_RESTRICT_SELF,
	)
	for _, number := range [...]uint32{unix.SYS_MMAP, unix.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT} {
		t.when(stdio, number, seccomp.Masked(2, unix.PROT_EXEC, 0))
		t.when(stdio|pledge.ProtExec, number)
	}
	t.when(stdio, unix.SYS_SENDTO, seccomp.Null(4)...)
	t.when(stdio, unix.SYS_SOCKETPAIR, seccomp.Is(0, unix.AF_UNIX))
	t.when(stdio, unix.SYS_PRLIMIT64, seccomp.Null(2)...)
	t.forValues(stdio, unix.SYS_PRCTL, 0,
		unix.PR_SET_VMA, unix.PR_SET_NAME, unix.PR_GET_NAME, unix.PR_SET_NO_NEW_PRIVS, unix.PR_GET_NO_NEW_PRIVS, unix.PR_CAPBSET_READ,
		unix.PR_GET_SECCOMP, unix.PR_SET_SECCOMP, unix.PR_GET_DUMPABLE, unix.PR_SET_DUMPABLE, unix.PR_SET_PDEATHSIG, unix.PR_SET_TIMERSLACK,
		unix.PR_GET_PDEATHSIG, unix.PR_GET_TIMERSLACK, unix.PR_GET_CHILD_SUBREAPER,
		// Runtimes and allocators use these before main: Rust's rustix, mimalloc, and those on arm64.
		unix.PR_GET_AUXV, unix.PR_GET_THP_DISABLE, unix.PR_SET_THP_DISABLE,
		unix.PR_GET_TAGGED_ADDR_CTRL, unix.PR_SET_TAGGED_ADDR_CTRL, unix.PR_SVE_GET_VL, unix.PR_SME_GET_VL)
	t.descriptors()
}

func (t table) descriptors() {
	t.forValues(pledge.Stdio, unix.SYS_FCNTL, 1,
		unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_SETFL, unix.F_GETOWN,
		unix.F_GETPIPE_SZ, unix.F_SETPIPE_SZ, unix.F_ADD_SEALS, unix.F_GET_SEALS)
	t.forValues(pledge.Flock, unix.SYS_FCNTL, 1,
		unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW)
	t.allow(pledge.Flock, unix.SYS_FLOCK)
	t.when(pledge.Proc, unix.SYS_FCNTL, seccomp.Is(1, unix.F_SETOWN))

	// stdio allows isatty, which glibc asks with TCGETS, and musl with TIOCGWINSZ.
	const fionbio, fionclex, fioclex = 0x5421, 0x5450, 0x5451
	t.forValues(pledge.Stdio, unix.SYS_IOCTL, 1,
		unix.TIOCINQ, fionbio, fionclex, fioclex, unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ, unix.FICLONE, unix.FS_IOC_GETFLAGS)
	t.forValues(pledge.Fattr, unix.SYS_IOCTL, 1, calls.FlagRequests[:]...)
	const typeMask, terminal = 0xff00, 'T' << 8
	t.when(pledge.Tty, unix.SYS_IOCTL, seccomp.Masked(1, typeMask, terminal))
}
