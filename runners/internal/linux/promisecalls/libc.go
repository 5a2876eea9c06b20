//go:build linux

package promisecalls

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

// libcFiles are what the C library opens on a program's behalf. OpenBSD's is
// given them with the promise alone. A name that ends in a slash is a directory.
var libcFiles = [...]struct {
	promise  pledge.Promises
	writable bool
	names    []string
}{
	{pledge.Stdio, true, []string{"/dev/null"}},
	{pledge.Stdio, false, []string{
		"/etc/localtime", "/usr/share/zoneinfo/", "/usr/lib/locale/", "/usr/share/locale/", "/etc/locale.alias",
		"/usr/lib/x86_64-linux-gnu/gconv/", "/usr/lib/aarch64-linux-gnu/gconv/", "/usr/lib64/gconv/", "/usr/lib/gconv/",
		"/sys/devices/system/cpu/online", "/sys/devices/system/cpu/possible", "/dev/urandom",
	}},
	{pledge.Tty, true, []string{"/dev/tty"}},
	{pledge.Getpw, false, []string{"/etc/nsswitch.conf", "/etc/passwd", "/etc/group"}},
	{pledge.DNS, false, []string{
		"/etc/nsswitch.conf", "/etc/resolv.conf", "/etc/hosts", "/etc/host.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols",
	}},
}

// LibcFile reports whether a clean, absolute path is one that the promises give
// the C library. If it is below a directory, it must not lead out of that.
func LibcFile(held pledge.Promises, path string, writing bool) (dir string, ok bool) {
	for _, group := range libcFiles {
		if held == pledge.Unpledged || !held.Has(group.promise) || writing && !group.writable {
			continue
		}
		for _, name := range group.names {
			if path == name {
				return "", true
			}
			if strings.HasSuffix(name, "/") && strings.HasPrefix(path, name) {
				return name, true
			}
		}
	}
	return "", false
}

// probedFiles are what runtimes and common libraries look at before main, or behind
// the program's back, and do without. A name that ends in a slash is a directory.
var probedFiles = [...]string{
	// A static glibc wants its own name, and Rust and musl the bounds of the stack.
	"/proc/self/exe", "/proc/self/maps", "/proc/self/auxv",
	// Go and Rust count the processors that they may use.
	"/proc/self/cgroup", "/proc/self/mountinfo",
	// Allocators: glibc's, Go's, jemalloc and mimalloc.
	"/proc/sys/vm/overcommit_memory", "/sys/kernel/mm/transparent_hugepage/", "/sys/devices/system/node/", "/etc/malloc.conf",
	// libselinux, which mkdir, cp and sed are linked with.
	"/sys/fs/selinux", "/selinux", "/etc/selinux/config", "/proc/filesystems", "/proc/mounts",
}

// Probed reports whether a path is one that a runtime looks at unasked. Without
// rpath it is to seem absent, as the program has broken no promise.
func Probed(path string) bool {
	return slices.ContainsFunc(probedFiles[:], func(name string) bool {
		return path == name || strings.HasSuffix(name, "/") && strings.HasPrefix(path, name)
	})
}

// Optional returns the error for a call that the promises do not allow but that
// is no violation, or zero. OpenBSD has the first; the others are what glibc
// tries unasked, and does without.
func Optional(held pledge.Promises, call *calls.Call, args *[6]uint64) unix.Errno {
	domain := uint32(args[0])
	switch {
	case call.Kind == calls.Chown && held.Has(pledge.Fattr) && (held.Has(pledge.Rpath) || !call.NamesFile()):
		return unix.EPERM
	case call.Kind != calls.Socket:
		return 0
	case domain == unix.AF_UNIX && held&(pledge.Getpw|pledge.DNS) != 0: // for nscd and systemd
		return unix.EACCES
	case domain == unix.AF_NETLINK && held&(pledge.Inet|pledge.DNS) != 0: // to rank addresses
		return unix.EACCES
	}
	return 0
}
