//go:build linux

package broker

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// judgeAndContinue judges a call that reveals no more than stat does, and then has
// the kernel make it, as the broker cannot do so for another process.
func (c *call) judgeAndContinue(at location, follow bool) error {
	_, err := c.pinAndJudge(at, follow, policy.Stat)
	return cmp.Or(err, errContinue)
}

func (c *call) chdir() error {
	at, err := c.readPathArg(c.From)
	if err != nil {
		return err
	}
	return c.judgeAndContinue(at, true)
}

// pinToDescribe pins the file whose metadata the call asks for. That of an open
// descriptor is not governed, so it is neither named nor judged, and has no stat yet.
func (c *call) pinToDescribe() (object, error) {
	at, err := c.readPathArg(c.From)
	if err != nil || at.path == "" && c.flags()&unix.AT_EMPTY_PATH != 0 {
		return object{fd: at.start}, err
	}
	if c.flags()&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_EMPTY_PATH|unix.AT_STATX_SYNC_TYPE) != 0 {
		return object{}, unix.EINVAL
	}
	return c.pinAndJudge(at, c.flags()&unix.AT_SYMLINK_NOFOLLOW == 0, policy.Stat)
}

func (c *call) stat() error {
	o, err := c.pinToDescribe()
	if err != nil {
		return err
	}
	// Pinning a file by its path has described it already.
	if o.physical == "" || c.flags()&unix.AT_STATX_SYNC_TYPE != 0 {
		if err := unix.Fstatat(o.fd, "", &o.stat, c.flags()|unix.AT_EMPTY_PATH); err != nil {
			return err
		}
	}
	return c.write(c.rest(0), bytesOf(&o.stat))
}

func (c *call) statx() error {
	var stat unix.Statx_t
	mask := int(uint32(c.rest(0)))
	o, err := c.pinToDescribe()
	if err != nil {
		return cmp.Or(argumentError(unix.Statx(noDescriptor, noPath, c.flags(), mask, &stat)), err)
	}
	if err := unix.Statx(o.fd, "", c.flags()|unix.AT_EMPTY_PATH, mask, &stat); err != nil {
		return err
	}
	return c.write(c.rest(1), bytesOf(&stat))
}

func (c *call) statfs() error {
	o, err := c.pinToDescribe()
	if err != nil {
		return err
	}
	var stat unix.Statfs_t
	if err := unix.Fstatfs(o.fd, &stat); err != nil {
		return err
	}
	return c.write(c.rest(0), bytesOf(&stat))
}

func (c *call) access() error {
	mode := c.modeArg()
	if err := argumentError(unix.Faccessat2(noDescriptor, noPath, mode, c.flags())); err != nil {
		return err
	}
	o, _, err := c.target(c.flags())
	if err != nil {
		return err
	}
	if reading, writing := mode&unix.R_OK != 0, mode&unix.W_OK != 0; !o.alreadyGives(reading, writing) {
		if err := c.judgeContent(&o, reading, writing); err != nil {
			return err
		}
	}
	if err := c.judgeFile(&o, policy.Exists); err != nil {
		return err
	}
	return unix.Faccessat2(o.fd, "", mode, c.flags()|unix.AT_EMPTY_PATH)
}

func (c *call) readlink() error {
	size := int(int32(c.rest(1)))
	if size <= 0 {
		return unix.EINVAL
	}
	flags := unix.AT_SYMLINK_NOFOLLOW
	if c.From.Dir != 0 {
		flags |= unix.AT_EMPTY_PATH
	}
	o, onDescriptor, err := c.target(flags)
	switch {
	case err != nil:
		return err
	case !o.is(unix.S_IFLNK) && onDescriptor:
		return unix.ENOENT
	case !o.is(unix.S_IFLNK):
		// realpath asks this of every directory on the way.
		return unix.EINVAL
	}
	if err := c.judgeFile(&o, policy.Stat); err != nil {
		return err
	}
	text, err := c.linkText(&o)
	if err != nil {
		return err
	}
	c.result = min(len(text), size)
	return c.write(c.rest(0), []byte(text[:c.result]))
}

func (c *call) addWatch() error {
	inotify, err := c.descriptor(c.integer(1))
	if err != nil {
		return err
	}
	mask := uint32(c.rest(0))
	_, err = unix.InotifyAddWatch(inotify, noPath, mask)
	if err := argumentError(err); err != nil {
		return err
	}
	at, err := c.readPathArg(c.From)
	if err != nil {
		return err
	}
	o, err := c.pinAndJudge(at, mask&unix.IN_DONT_FOLLOW == 0, policy.Read)
	if err != nil {
		return err
	}
	return c.act(func() (err error) {
		c.result, err = unix.InotifyAddWatch(inotify, o.link(), mask&^unix.IN_DONT_FOLLOW)
		return err
	})
}
