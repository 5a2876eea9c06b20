//go:build linux

package broker

import (
	"errors"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

const (
	setIDBits = unix.S_ISUID | unix.S_ISGID
	// A terminal that we opened must not become ours.
	ourOpenFlags = unix.O_CLOEXEC | unix.O_NOCTTY
)

func (c *call) open() error {
	flags := c.flags()
	at, err := c.locate(c.From)
	if err != nil {
		return err
	}
	if flags&unix.O_PATH != 0 {
		// Such a descriptor cannot be injected. What it is used for is judged then.
		return c.look(at, flags&unix.O_NOFOLLOW == 0)
	}
	if flags&unix.O_TMPFILE == unix.O_TMPFILE {
		return unix.EOPNOTSUPP // it has no name to judge, and callers have a fallback
	}
	creating := flags&unix.O_CREAT != 0
	exclusive := creating && flags&unix.O_EXCL != 0
	for range maxLinks {
		o, vacant, err := c.find(at, flags&unix.O_NOFOLLOW == 0 && !exclusive, creating)
		switch {
		case err != nil:
			return err
		case vacant == nil && exclusive:
			return unix.EEXIST
		case vacant == nil:
			return c.reopen(&o, flags)
		}
		// If another process makes the file first, it must be judged as it is.
		if err := c.create(vacant, flags); exclusive || !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return unix.EAGAIN
}

func reads(flags int) bool  { return flags&unix.O_ACCMODE != unix.O_WRONLY }
func writes(flags int) bool { return flags&unix.O_ACCMODE != unix.O_RDONLY }

func (c *call) setsID(flags int) bool { return flags&unix.O_CREAT != 0 && c.rest(0)&setIDBits != 0 }

func (c *call) create(e *entry, flags int) error {
	actions := []policy.Action{policy.Create}
	if writes(flags) {
		actions = append(actions, policy.Write)
	}
	if reads(flags) {
		actions = append(actions, policy.Read)
	}
	if c.setsID(flags) {
		actions = append(actions, policy.SetID)
	}
	if err := c.judgeEntry(e, policy.RegularFile, actions...); err != nil {
		return err
	}
	if err := c.useUmask(); err != nil {
		return err
	}
	var fd int
	err := c.act(func() (err error) {
		fd, err = unix.Openat(e.dir.fd, e.name, flags|unix.O_EXCL|ourOpenFlags, uint32(c.rest(0)))
		return err
	})
	if err != nil {
		return err
	}
	return c.give(fd, flags&unix.O_CLOEXEC != 0, true)
}

func (c *call) reopen(o *object, flags int) error {
	changes := writes(flags) || flags&unix.O_TRUNC != 0
	switch {
	case flags&unix.O_DIRECTORY != 0 && !o.is(unix.S_IFDIR):
		return unix.ENOTDIR
	case o.is(unix.S_IFLNK):
		return unix.ELOOP
	case o.is(unix.S_IFDIR) && (changes || flags&unix.O_CREAT != 0):
		return unix.EISDIR
	}
	if err := c.judgeOpen(o, flags, changes); err != nil {
		return err
	}
	if err := c.guardProcess(o, changes); err != nil {
		return err
	}
	if flags&unix.O_CREAT != 0 && c.plantedForCreate(o) {
		return unix.EACCES
	}
	if o.is(unix.S_IFCHR) && o.stat.Rdev == unix.Mkdev(auxiliaryMajor, 0) {
		if err := c.useCallersTerminal(o); err != nil {
			return err
		}
	}

	perform := c.act
	if o.is(unix.S_IFIFO) || o.is(unix.S_IFCHR) && isTerminal(o.stat.Rdev) {
		perform = c.wait
	}
	var fd int
	err := perform(func() (err error) {
		fd, err = unix.Openat(c.descriptors, o.number(), flags&^(unix.O_CREAT|unix.O_NOFOLLOW)|ourOpenFlags, 0)
		return err
	})
	if errors.Is(err, unix.EACCES) && c.isOwnDescriptors(o) {
		fd, err = c.openInOwnDescriptors(o.fd, ".", flags|ourOpenFlags)
	}
	if err != nil {
		return err
	}
	return c.give(fd, flags&unix.O_CLOEXEC != 0, writes(flags))
}

func (c *call) judgeOpen(o *object, flags int, changes bool) error {
	if c.setsID(flags) {
		if err := c.judgeFile(o, policy.SetID); err != nil {
			return err
		}
	}
	if o.alreadyGives(reads(flags), changes) {
		return nil
	}
	if err := c.judgeContent(o, reads(flags), changes); err != nil || flags&unix.O_CREAT == 0 {
		return err
	}
	return c.judgeFile(o, policy.Reopen)
}

// alreadyGives is for /dev/stdout and its kin, which need no rule for what the
// descriptor can do anyway, as on a Mac.
func (o *object) alreadyGives(reading, writing bool) bool {
	if !o.own {
		return false
	}
	held, err := unix.FcntlInt(uintptr(o.fd), unix.F_GETFL, 0)
	usable := err == nil && held&unix.O_PATH == 0 && held&unix.O_ACCMODE != unix.O_ACCMODE
	return usable && (reads(held) || !reading) && (writes(held) || !writing)
}

// judgeContent judges reading and writing a file, which may stand for a sysctl.
func (c *call) judgeContent(o *object, reading, writing bool) error {
	if o.physical == "" {
		return nil
	}
	subject, actions := c.subject(o.physical, vnodeOf(&o.stat)), []policy.Action{policy.Read, policy.Write}
	if variable, ok := policy.SysctlAt(subject.Path, subject.Vnode); ok && len(c.Policy.Needs(policy.ReadSysctl)) > 0 {
		subject, actions[0], actions[1] = variable, policy.ReadSysctl, policy.WriteSysctl
	}
	if !writing {
		actions = actions[:1]
	}
	if !reading {
		actions = slices.Delete(actions, 0, 1)
	}
	return c.judge(subject, actions...)
}

func (c *call) plantedForCreate(o *object) bool {
	// Root's devices are left out to keep "> /dev/null" quick.
	if o.stat.Uid == c.fileUser() || o.physical == "" || o.own || o.is(unix.S_IFCHR) && o.stat.Uid == 0 {
		return false
	}
	dir, err := c.pinWithoutLinks(unix.AT_FDCWD, path.Dir(o.physical), true)
	return err == nil && c.planted(dir, o)
}
