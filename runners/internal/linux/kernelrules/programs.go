//go:build linux

package kernelrules

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

// limitPrograms has Landlock keep execve to where the policy may allow a program. It
// cannot be told of files that are made later, so it may allow more than the policy
// does. The broker judges each program, and checks the one that the kernel has loaded.
func (f *Rules) limitPrograms() {
	f.limitsPrograms = true
	// The C library makes this call first of all, so a program that a debugger traces is checked then.
	f.Filter.Add(unix.SYS_SET_TID_ADDRESS, trap)
	f.grantPrograms(policy.Exec, "/")
	f.grantPrograms(policy.Interpreter, "/")
	if f.grants["/"].access&landlock.Execute != 0 {
		f.revoke(landlock.Execute)
		return
	}
	f.files |= landlock.Execute
	f.grantLoaders()
	// Left to Landlock, moving a file into a granted directory would fail.
	f.answer(trap, calls.Rename, calls.Link)
}

// grantPrograms covers all that the policy may allow at or below a path. It follows
// the names that rules spell out, and lists no directory.
func (f *Rules) grantPrograms(action policy.Action, name string) {
	allowsItself := f.mayAllow(action, policy.Subject{Path: name, Vnode: policy.RegularFile})
	if !allowsItself && f.policy.CoversBelow(action, name) == policy.Never || name == host.OwnProcess {
		return
	}
	vnode, _, err := host.Lookup(name)
	switch {
	case name != "/" && f.mayBeMadeAnew(name, vnode, err == nil):
		// A grant holds only for the file that is there now.
		f.grant(path.Dir(name), landlock.Execute, policy.Directory)
	case vnode == policy.RegularFile && allowsItself:
		f.grant(name, landlock.Execute, vnode)
	case vnode == policy.Directory:
		children, complete := f.policy.Anchors(action, name)
		if !complete || f.policy.CoversOthers(action, name) != policy.Never {
			f.grant(name, landlock.Execute, vnode)
			return
		}
		for _, child := range children {
			f.grantPrograms(action, path.Join(name, child))
		}
	}
}

// mayAllow reports whether the policy allows an action, now or with an extension that it awaits.
func (f *Rules) mayAllow(action policy.Action, file policy.Subject) bool {
	extended := file
	extended.Found = policy.Extended
	return allows(f.policy, action, file) || allows(f.policy, action, extended)
}

// mayBeMadeAnew reports whether a file is absent and this user could make it, or is
// one that the sandbox could replace.
func (f *Rules) mayBeMadeAnew(name string, vnode policy.Vnode, exists bool) bool {
	file := policy.Subject{Path: name, Vnode: vnode}
	replaceable := !exists || f.mayAllow(policy.Remove, file) || f.mayAllow(policy.RenameFrom, file)
	return replaceable && mayBeWritable(path.Dir(name))
}

// mayBeWritable goes by the mode. Inside another sandbox, access(2) would be logged as a denied write.
func mayBeWritable(dir string) bool {
	var stat unix.Stat_t
	user := uint32(unix.Geteuid())
	return unix.Stat(dir, &stat) == nil && (user == 0 || user == stat.Uid || stat.Mode&(unix.S_IWGRP|unix.S_IWOTH) != 0)
}

// MayExecute returns a function that reports whether Landlock lets the file at a
// physical path run. It is nil if the policy lets everything run.
func (f *Rules) MayExecute() func(path string) bool {
	if !f.limitsPrograms {
		return nil
	}
	return func(path string) bool { return f.granted(path, landlock.Execute) }
}
