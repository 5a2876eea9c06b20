//go:build linux

package broker

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/promisecalls"
)

// unasked returns the error for a call that the promises do not allow, but that a
// runtime makes of its own accord and does without. For any other it returns zero.
// Paths are compared as text, so that the answer tells nothing about the files.
func (c *call) unasked(held pledge.Promises) unix.Errno {
	if !held.Has(pledge.Stdio) {
		return 0
	}
	// Go, Node and Java raise their limit on open files.
	number, args := c.notice.Number, &c.notice.Args
	if number == unix.SYS_PRLIMIT64 && uint32(args[0]) == 0 && uint32(args[1]) == unix.RLIMIT_NOFILE ||
		number == unix.SYS_SETRLIMIT && uint32(args[0]) == unix.RLIMIT_NOFILE {
		return unix.EPERM
	}
	if c.Call == nil || !c.onlyLooks() {
		return 0
	}
	path, err := c.text(args[c.From.Path.Index()])
	// A shell checks $PWD as it starts, and falls back on getcwd, which wpath allows.
	checksPWD := held.Has(pledge.Wpath) && (c.Kind == calls.Stat || c.Kind == calls.Statx)
	if err == nil && (promisecalls.Probed(path) || checksPWD && c.spellsWorkingDir(path)) {
		return unix.ENOENT
	}
	return 0
}

// setsTheIDThatItHas reports whether the call is a setuid or setgid that would change
// nothing. Busybox makes both as it starts, and gives up if they fail.
func (c *call) setsTheIDThatItHas() bool {
	field, isSetID := map[uint32]string{unix.SYS_SETUID: "Uid", unix.SYS_SETGID: "Gid"}[c.notice.Number]
	status, err := c.callerStatus()
	isOther := func(id uint64) bool { return id != uint64(uint32(c.notice.Args[0])) }
	return isSetID && err == nil && !slices.ContainsFunc(status.Numbers(field, 10), isOther)
}

// onlyLooks reports whether the call names a file that it would not change.
func (c *call) onlyLooks() bool {
	switch c.Kind {
	case calls.Open:
		return !writes(c.flags()) && c.flags()&(unix.O_CREAT|unix.O_TRUNC) == 0
	case calls.Stat, calls.Statx, calls.Statfs, calls.Access, calls.Readlink:
		return c.NamesFile()
	}
	return false
}

func (c *call) spellsWorkingDir(path string) bool {
	physical, _ := os.Readlink(procfs.Dir(c.tid) + "/cwd")
	return path == "." || path != "" && (path == physical || path == os.Getenv("PWD"))
}
