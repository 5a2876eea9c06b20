//go:build linux

package broker

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

func (c *call) mkdir() error {
	if err := c.useUmask(); err != nil {
		return err
	}
	return c.makeEntry(policy.Directory, func(e *entry) error { return unix.Mkdirat(e.dir.fd, e.name, c.modeArg()) }, policy.Create)
}

func (c *call) mknod() error {
	mode, device := c.modeArg(), int(uint32(c.rest(1)))
	if err := argumentError(unix.Mknodat(noDescriptor, noPath, mode, device)); err != nil {
		return err
	}
	if err := c.useUmask(); err != nil {
		return err
	}
	vnode, actions := cmp.Or(vnodeOf(&unix.Stat_t{Mode: mode}), policy.RegularFile), []policy.Action{policy.Mknod}
	if vnode == policy.RegularFile {
		actions[0] = policy.Create
	}
	if mode&setIDBits != 0 {
		actions = append(actions, policy.SetID)
	}
	return c.makeEntry(vnode, func(e *entry) error { return unix.Mknodat(e.dir.fd, e.name, mode, device) }, actions...)
}

func (c *call) symlink() error {
	text, err := c.text(c.rest(0))
	if err != nil {
		return err
	}
	if text == "" {
		return unix.ENOENT
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	e, err := c.vacant(c.From)
	if err != nil {
		return err
	}
	if err := c.judgeEntry(e, policy.Symlink, policy.Create); err != nil {
		return err
	}
	if err := c.judgeShown(e.physical(), text); err != nil {
		return err
	}
	return c.act(func() error { return unix.Symlinkat(text, e.dir.fd, e.name) })
}

// makeEntry judges the call's path as the name of a new file, and has work make it.
func (c *call) makeEntry(vnode policy.Vnode, work func(*entry) error, actions ...policy.Action) error {
	c.naming.Lock()
	defer c.naming.Unlock()
	e, err := c.vacant(c.From)
	if err != nil {
		return err
	}
	if err := c.judgeEntry(e, vnode, actions...); err != nil {
		return err
	}
	return c.act(func() error { return work(e) })
}

// vacant returns a name that is about to be made. That it exists comes before
// any refusal, or "mkdir -p" would stop at the first directory on its way.
func (c *call) vacant(name calls.Name) (*entry, error) {
	e, err := c.entryArg(name)
	if err == nil && e.exists {
		return nil, unix.EEXIST
	}
	return e, err
}

// isFixed reports whether the entry is ".", ".." or the root. The kernel refuses to
// remove or rename those, so there is nothing to judge.
func (e *entry) isFixed() bool { return e.bareName() == "" || isDots(e.bareName()) }

// unlessReadOnly returns errno, or EROFS, which the kernel checks before it looks
// for a name to remove or rename.
func (e *entry) unlessReadOnly(errno unix.Errno) error {
	var fs unix.Statfs_t
	if unix.Fstatfs(e.dir.fd, &fs) == nil && fs.Flags&unix.ST_RDONLY != 0 {
		return unix.EROFS
	}
	return errno
}

// unlink serves unlink(2) and rmdir(2).
func (c *call) unlink() error {
	if c.flags()&^unix.AT_REMOVEDIR != 0 {
		return unix.EINVAL
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	e, err := c.entryArg(c.From)
	if err != nil {
		return err
	}
	if !e.exists {
		return e.unlessReadOnly(unix.ENOENT)
	}
	if !e.isFixed() {
		if err := c.judgeEntry(e, vnodeOf(&e.stat), policy.Remove); err != nil {
			return err
		}
	}
	return c.act(func() error { return unix.Unlinkat(e.dir.fd, e.name, c.flags()) })
}

// rename serves rename(2).
func (c *call) rename() error {
	flags := uint(uint32(c.flags()))
	if err := argumentError(unix.Renameat2(noDescriptor, noPath, noDescriptor, noPath, flags)); err != nil {
		return err
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	from, err := c.entryArg(c.From)
	if err != nil {
		return err
	}
	to, err := c.entryArg(c.To)
	if err != nil {
		return err
	}
	if err := renameError(from, to, flags); err != nil {
		return err
	}
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return c.declinePath(from.physical(), unix.EINVAL, "the broker renames with no flag but RENAME_NOREPLACE and RENAME_EXCHANGE; "+
			"RENAME_WHITEOUT would make a device")
	}
	if flags == 0 && c.needsGitCheck(from, to) {
		return c.replaceGitFile(from, to)
	}
	if err := c.judgeMove(from, to); err != nil {
		return err
	}
	switch {
	case flags&unix.RENAME_EXCHANGE != 0:
		err = c.judgeMove(to, from)
	case to.exists:
		err = c.judgeEntry(to, vnodeOf(&to.stat), policy.Remove)
	case !c.allows(c.subject(to.physical(), policy.RegularFile), policy.Remove):
		flags |= unix.RENAME_NOREPLACE // an open could make the file meanwhile
	}
	if err != nil {
		return err
	}
	c.deep.renaming.Lock()
	defer c.deep.renaming.Unlock()
	return c.act(func() error { return unix.Renameat2(from.dir.fd, from.name, to.dir.fd, to.name, flags) })
}

// renameError returns the errors that come before any refusal, in the order of the
// kernel's do_renameat2.
func renameError(from, to *entry, flags uint) error {
	mustBeVacant := flags&unix.RENAME_NOREPLACE != 0
	switch {
	case !onOneMount(from.dir.fd, to.dir.fd):
		return unix.EXDEV
	case from.isFixed(), to.isFixed() && !mustBeVacant:
		return unix.EBUSY
	case to.isFixed():
		return unix.EEXIST
	case !from.exists, flags&unix.RENAME_EXCHANGE != 0 && !to.exists:
		return from.unlessReadOnly(unix.ENOENT)
	case mustBeVacant && to.exists:
		return from.unlessReadOnly(unix.EEXIST)
	}
	return nil
}

func (c *call) judgeMove(from, to *entry) error {
	vnode := vnodeOf(&from.stat)
	if err := c.judgeEntry(from, vnode, policy.RenameFrom); err != nil {
		return err
	}
	if err := c.judgeEntry(to, vnode, policy.RenameTo); err != nil {
		return err
	}
	if vnode == policy.Symlink {
		return c.judgeShownAnew(from.dir.fd, from.bareName(), to)
	}
	if vnode == policy.Directory {
		return c.judgeCarried(from, to)
	}
	return nil
}

// link serves link(2). AT_EMPTY_PATH always works, as linking /proc/self/fd/N would.
func (c *call) link() error {
	if !c.sharesOurView() {
		return errContinue // then the policy has no rule for links
	}
	if c.flags()&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	flags := c.flags() & unix.AT_EMPTY_PATH
	if c.flags()&unix.AT_SYMLINK_FOLLOW == 0 {
		flags |= unix.AT_SYMLINK_NOFOLLOW
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	from, _, err := c.target(flags)
	if err != nil {
		return err
	}
	to, err := c.vacant(c.To)
	if err != nil {
		return err
	}
	if err := c.judgeFile(&from, policy.LinkFrom); err != nil {
		return err
	}
	if err := c.judgeEntry(to, vnodeOf(&from.stat), policy.LinkTo); err != nil {
		return err
	}
	if from.is(unix.S_IFLNK) {
		if err := c.judgeShownAnew(from.fd, "", to); err != nil {
			return err
		}
	}
	return c.act(func() error {
		return unix.Linkat(c.descriptors, from.number(), to.dir.fd, to.name, unix.AT_SYMLINK_FOLLOW)
	})
}
