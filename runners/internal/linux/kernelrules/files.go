//go:build linux

package kernelrules

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

var rights = [...]right{
	{landlock.ReadFile, []policy.Action{policy.Read}, policy.ReadSysctl},
	{landlock.ReadDir, []policy.Action{policy.Read}, 0},
	{landlock.WriteFile | landlock.Truncate, []policy.Action{policy.Write, policy.Truncate}, policy.WriteSysctl},
	{landlock.Make, []policy.Action{policy.Create, policy.RenameTo, policy.LinkTo}, 0},
	{landlock.MakeFIFO | landlock.MakeDevice, []policy.Action{policy.Mknod}, 0},
	{landlock.Remove, []policy.Action{policy.Remove, policy.RenameFrom}, 0},
	{landlock.Execute, []policy.Action{policy.Exec, policy.Interpreter}, 0},
	{landlock.IoctlDev, []policy.Action{policy.Ioctl}, 0},
}

func (f *Rules) planFiles(likely func() []string) {
	for _, r := range rights {
		limitsSysctl := r.sysctl != 0 && f.limits(r.sysctl)
		limited := limitsSysctl || f.limits(r.actions...)
		if !limited || f.abi.Supported(r.access) == 0 {
			continue
		}
		(&walk{Rules: f, right: r, likely: likely}).run()
		if limitsSysctl {
			f.stricter("Landlock grants all of /proc/sys or none of it", r.sysctl)
		}
	}
	// Renaming or linking a socket asks for the right to make one, not for Make.
	if f.files&landlock.Make != 0 {
		f.files |= landlock.MakeSocket
		for _, dir := range f.makeableDirs() {
			f.grant(dir, landlock.MakeSocket, policy.Directory)
		}
		if !f.policy.BindCreates() {
			f.stricter("a unix socket can be bound only where files can be made", policy.Bind)
		}
	}
	if !f.allowedWhereverMade(policy.Write) {
		f.stricter("Landlock lets a new file be written only where an old one can be", policy.Create)
	}
	f.canLink = f.planLinks()
	f.findMovableGrants()
	f.planExec()
	f.planOldKernel()
	if f.limits(policy.Read) {
		f.answer(refuse, calls.Watch)
	}
	if f.files != 0 && len(f.makeableDirs()) > 0 {
		f.stricter("Landlock refuses, with EXDEV, a rename or link that would give a file more rights", policy.RenameTo, policy.LinkTo)
	}
}

// makeableDirs returns the directories below which the kernel rules let files be made.
func (f *Rules) makeableDirs() []string {
	if f.files&landlock.Make == 0 {
		return []string{"/"}
	}
	var dirs []string
	for name, g := range f.grants {
		if g.access&landlock.Make != 0 {
			dirs = append(dirs, name)
		}
	}
	return dirs
}

// allowedWhereverMade reports whether the policy allows the actions on every
// name that the sandbox can make.
func (f *Rules) allowedWhereverMade(actions ...policy.Action) bool {
	for _, dir := range f.makeableDirs() {
		for _, action := range actions {
			if f.policy.CoversBelow(action, dir) != policy.Always {
				return false
			}
		}
	}
	return true
}

// planLinks refuses hard links unless Landlock's own check is enough. That check
// is that the file gains no right, so where each new name is readable and
// writable, the old one must have been too.
func (f *Rules) planLinks() (allowed bool) {
	if !f.limits(policy.LinkFrom) {
		return true
	}
	implied := slices.Concat(f.policy.Reachable(policy.Read), f.policy.Reachable(policy.Write))
	ownDenial := slices.ContainsFunc(f.policy.Reachable(policy.LinkFrom), func(rule *policy.Rule) bool {
		return rule.Verdict != policy.Allow && !slices.Contains(implied, rule)
	})
	gainChecked := !slices.ContainsFunc(f.makeableDirs(), func(dir string) bool {
		return !f.granted(dir, landlock.ReadFile) || !f.granted(dir, landlock.WriteFile)
	})
	if !ownDenial && gainChecked {
		return true
	}
	f.answer(refuse, calls.Link)
	f.stricter("Landlock does not check the file that is linked to, so hard links are refused", policy.LinkFrom)
	return false
}

// findMovableGrants looks for grants that could be carried to a denied name: a
// grant follows its inode, where the policy names a path.
func (f *Rules) findMovableGrants() {
	for _, r := range rights {
		if movable := f.movableGrants(r, policy.RegularFile); len(movable) > 0 {
			f.looser("the grant on "+movable[0]+" would follow it if it were moved or linked to a denied name", r.actions...)
		}
	}
}

// movableGrants returns, sorted, the names whose grant of a right could be carried
// to a denied name. A hard link matters for the type of file that the right is over.
func (f *Rules) movableGrants(r right, over policy.Vnode) (movable []string) {
	if !f.limits(r.actions...) || f.allowedWhereverMade(r.actions...) {
		return nil
	}
	for name, g := range f.grants {
		if g.access&r.access == 0 || name == "/" || policy.Within(name, "/proc") {
			continue
		}
		linkable := f.canLink && g.vnode == over && allows(f.policy, policy.LinkFrom, policy.Subject{Path: name, Vnode: g.vnode})
		if linkable || f.granted(path.Dir(name), landlock.Remove) {
			movable = append(movable, name)
		}
	}
	slices.Sort(movable)
	return movable
}

func (f *Rules) planExec() {
	if f.files&landlock.ReadFile != 0 {
		f.stricter("Landlock starts a program only if it and its loader can be read too", policy.Exec)
	}
	if f.files&landlock.Execute == 0 {
		return
	}
	f.grantLoaders()
	// Landlock ignores memfds. Callers of memfd_create fall back on ENOSYS.
	f.Filter.Add(unix.SYS_MEMFD_CREATE, seccomp.Fail(unix.ENOSYS), seccomp.Masked(1, unix.MFD_NOEXEC_SEAL, 0))
}

// planOldKernel makes up, by refusing more, for rights that Landlock gained later.
func (f *Rules) planOldKernel() {
	if f.abi < landlock.HasRefer && f.confines() {
		f.stricter("before Linux 5.19 no file can move to another directory", policy.RenameTo, policy.LinkTo)
	}
	if f.abi.Supported(landlock.Truncate) == 0 && f.files&landlock.WriteFile != 0 {
		f.answer(refuse, calls.Truncate)
		for _, c := range callsOf(calls.Open) {
			if c.Flags == 0 {
				continue
			}
			for _, unwritable := range [...]uint32{unix.O_RDONLY, unix.O_ACCMODE} {
				f.Filter.Add(c.Number, refuse, seccomp.Masked(c.Flags.Index(), unix.O_ACCMODE|unix.O_TRUNC, unwritable|unix.O_TRUNC))
			}
		}
		f.stricter("before Linux 6.2 Landlock does not check truncate, so it is refused on every path", policy.Truncate)
	}
	if f.abi.Supported(landlock.IoctlDev) == 0 && f.limits(policy.Ioctl) {
		f.answerDeviceIoctl(refuse)
		f.stricter("before Linux 6.10 Landlock does not check ioctl, so it is refused on every descriptor", policy.Ioctl)
	}
}
