//go:build linux

package promisecalls

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

func (t table) network() {
	const typeMask = 0xf
	for _, domain := range [...]uint32{unix.AF_INET, unix.AF_INET6} {
		for _, kind := range [...]uint32{unix.SOCK_STREAM, unix.SOCK_DGRAM} {
			t.when(pledge.Inet, unix.SYS_SOCKET, seccomp.Is(0, domain), seccomp.Masked(1, typeMask, kind))
		}
	}
	t.when(pledge.Unix, unix.SYS_SOCKET, seccomp.Is(0, unix.AF_UNIX))
	t.when(pledge.Route, unix.SYS_SOCKET, seccomp.Is(0, unix.AF_NETLINK), seccomp.Is(2, unix.NETLINK_ROUTE))
	// A socket's domain was checked when it was made. That of a socket pair is
	// checked by the broker.
	for _, promise := range [...]pledge.Promises{pledge.Inet, pledge.Unix, pledge.Route} {
		t.allow(promise, unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4,
			unix.SYS_SENDTO, unix.SYS_SETSOCKOPT)
	}
	t.when(pledge.Stdio, unix.SYS_SETSOCKOPT, seccomp.Is(1, unix.SOL_SOCKET), seccomp.Is(2, unix.SO_RCVBUF))
	t.when(pledge.Stdio, unix.SYS_SETSOCKOPT, seccomp.Is(1, unix.SOL_SOCKET), seccomp.Is(2, unix.SO_SNDBUF))
}

func (t table) processes() {
	t.when(pledge.Stdio, unix.SYS_CLONE, seccomp.AnyOf(0, unix.CLONE_THREAD))
	for _, number := range [...]uint32{unix.SYS_KILL, unix.SYS_TGKILL, unix.SYS_TKILL} {
		t.when(pledge.Stdio, number, seccomp.Is(0, seccomp.OwnPID))
	}
	t.allow(pledge.Proc, unix.SYS_CLONE, unix.SYS_KILL, unix.SYS_TGKILL, unix.SYS_TKILL, unix.SYS_RT_SIGQUEUEINFO,
		unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_SETPGID, unix.SYS_SETSID, unix.SYS_SCHED_SETAFFINITY)
	t.forValues(pledge.Proc, unix.SYS_PRCTL, 0, unix.PR_SET_CHILD_SUBREAPER)
	for _, promise := range [...]pledge.Promises{pledge.Proc, pledge.ID} {
		t.allow(promise, unix.SYS_GETPRIORITY, unix.SYS_SETPRIORITY, unix.SYS_SETRLIMIT, unix.SYS_PRLIMIT64)
	}
	t.allow(pledge.ID, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID, unix.SYS_SETREGID, unix.SYS_SETRESUID,
		unix.SYS_SETRESGID, unix.SYS_SETFSUID, unix.SYS_SETFSGID, unix.SYS_SETGROUPS, unix.SYS_CAPSET)
	t.forValues(pledge.ID, unix.SYS_PRCTL, 0, unix.PR_SET_KEEPCAPS, unix.PR_CAPBSET_DROP)
	t.allow(pledge.Settime, unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME, unix.SYS_ADJTIMEX, unix.SYS_CLOCK_ADJTIME)
}
