//go:build linux

package promisecalls

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// legacy adds the calls that newer architectures left out.
func (t table) legacy() {
	t.allow(pledge.Stdio, unix.SYS_ARCH_PRCTL, unix.SYS_DUP2, unix.SYS_PIPE, unix.SYS_GETDENTS, unix.SYS_POLL, unix.SYS_SELECT,
		unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD, unix.SYS_SIGNALFD, unix.SYS_INOTIFY_INIT,
		unix.SYS_ALARM, unix.SYS_PAUSE, unix.SYS_TIME, unix.SYS_GETPGRP)
	t.allow(pledge.Proc, unix.SYS_FORK, unix.SYS_VFORK)
}
