//go:build linux

package broker

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

// make serves mkdir, mknod and symlink.
func (c *call) make() error {
	var text string
	var err error
	if c.Kind == calls.Symlink {
		text, err = c.text(c.rest(0))
	} else {
		err = c.useUmask()
	}
	if err != nil {
		return err
	}
	c.naming.Lock()
	defer c.naming.Unlock()
	e, err := c.vacant(c.From)
	if err != nil {
		return err
	}
	mode := uint32(c.rest(0))
	vnode, actions := policy.Directory, []policy.Action{policy.Create}
	work := func() error { return unix.Mkdirat(e.dir.fd, e.name, mode) }
	switch c.Kind {
	case calls.Symlink:
		vnode, work = policy.Symlink, func() error { return unix.Symlinkat(text, e.dir.fd, e.name) }
	case calls.Mknod:
		work = func() error { return unix.Mknodat(e.dir.fd, e.name, mode, int(uint32(c.rest(1)))) }
		if vnode = vnodeOf(&unix.Stat_t{Mode: mode}); vnode == 0 || vnode == policy.RegularFile {
			vnode = policy.RegularFile
		} else {
			actions[0] = policy.Mknod
		}
		if mode&setIDBits != 0 {
			actions = append(actions, policy.SetID)
		}
	}
	if err := c.judgeEntry(e, vnode, actions...); err != nil {
		return err
	}
	return c.act(work)
}

// vacant returns a name that is about to be made. That it exists comes before
// any refusal, or "mkdir -p" would stop at the first directory on its way.
func (c *call) vacant(name calls.Name) (*entry, error) {
	e, err := c.named(name)
	if err == nil && e.exists {
		return nil, unix.EEXIST
	}
	return e, err
}

func (c *call) occupied(name calls.Name) (*entry, error) {
	e, err := c.named(name)
	if err == nil && !e.exists {
		return nil, unix.ENOENT
	}
	return e, err
}

// isDots reports whether the entry is "." or "..". The kernel refuses to remove
// or rename those, so there is nothing to judge.
func (e *entry) isDots() bool {
	name := strings.TrimRight(e.name, "/")
	return name == "." || name == ".."
}

func (c *call) unlink() error {
	c.naming.Lock()
	defer c.naming.Unlock()
	e, err := c.occupied(c.From)
	if err != nil {
		return err
	}
	if !e.isDots() {
		if err := c.judgeEntry(e, vnodeOf(&e.stat), policy.Remove); err != nil {
			return err
		}
	}
	return c.act(func() error { return unix.Unlinkat(e.dir.fd, e.name, c.flags()) })
}

func (c *call) rename() error {
	c.naming.Lock()
	defer c.naming.Unlock()
	from, err := c.named(c.From)
	if err != nil {
		return err
	}
	to, err := c.named(c.To)
	if err != nil {
		return err
	}
	flags := uint(uint32(c.flags()))
	switch {
	case from.isDots() || to.isDots() && flags&unix.RENAME_NOREPLACE == 0:
		return unix.EBUSY
	case !from.exists && !to.isDots():
		return unix.ENOENT
	case flags&unix.RENAME_WHITEOUT != 0: // it makes a device
		return unix.EINVAL
	case flags&unix.RENAME_NOREPLACE != 0 && to.exists:
		return unix.EEXIST
	case flags&unix.RENAME_EXCHANGE != 0 && !to.exists:
		return unix.ENOENT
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
	return c.act(func() error { return unix.Renameat2(from.dir.fd, from.name, to.dir.fd, to.name, flags) })
}

func (c *call) judgeMove(from, to *entry) error {
	vnode := vnodeOf(&from.stat)
	if err := c.judgeEntry(from, vnode, policy.RenameFrom); err != nil {
		return err
	}
	return c.judgeEntry(to, vnode, policy.RenameTo)
}

func (c *call) link() error {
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
	return c.act(func() error {
		return unix.Linkat(c.descriptors, from.number(), to.dir.fd, to.name, unix.AT_SYMLINK_FOLLOW)
	})
}
