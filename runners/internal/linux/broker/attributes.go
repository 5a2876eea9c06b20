//go:build linux

package broker

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

// judgeTarget pins the call's file and judges the actions. A descriptor is judged
// too, as even one opened to read can change a file's attributes.
func (c *call) judgeTarget(actions ...policy.Action) (*object, error) {
	if c.flags()&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return nil, unix.EINVAL
	}
	o, _, err := c.target(c.flags())
	if err != nil {
		return nil, err
	}
	return &o, c.judgeFile(&o, actions...)
}

// actOnTarget does work on the call's file if the policy allows the actions.
func (c *call) actOnTarget(work func(*object) error, actions ...policy.Action) error {
	o, err := c.judgeTarget(actions...)
	if err != nil {
		return err
	}
	return c.act(func() error { return work(o) })
}

func (c *call) chown() error {
	return c.actOnTarget(func(o *object) error {
		return unix.Fchownat(o.fd, "", int(int32(c.rest(0))), int(int32(c.rest(1))), unix.AT_EMPTY_PATH)
	}, policy.Chown)
}

// truncate serves truncate(2).
func (c *call) truncate() error {
	length := int64(c.rest(0))
	if length < 0 {
		return unix.EINVAL
	}
	o, err := c.judgeTarget(policy.Truncate)
	if err != nil {
		return err
	}
	limit, err := c.callerLimit(unix.RLIMIT_FSIZE)
	if err != nil {
		return err
	}
	// As in the kernel's inode_newsize_ok, a file that is over the limit may shrink.
	if o.is(unix.S_IFREG) && length > o.stat.Size && uint64(length) > limit {
		if err := unix.Faccessat2(o.fd, "", unix.W_OK, unix.AT_EMPTY_PATH|unix.AT_EACCESS); err != nil {
			return err
		}
		c.raise(unix.SIGXFSZ)
		return unix.EFBIG
	}
	return withFileSizeLimit(uint64(length), func() error {
		return c.act(func() error { return unix.Truncate(o.link(), length) })
	})
}

// setTimes serves utimensat(2) and its older forms.
func (c *call) setTimes() error {
	times, err := c.times()
	switch {
	case err != nil:
		return err
	case times != nil && times[0].Nsec == unix.UTIME_OMIT && times[1].Nsec == unix.UTIME_OMIT:
		return nil // the kernel does not even look at the path
	case c.setsTimesOfDescriptor() && c.flags() != 0:
		return unix.EINVAL
	}
	return c.actOnTarget(func(o *object) error { return unix.UtimesNanoAt(c.descriptors, o.number(), times, 0) }, policy.SetTimes)
}

// setsTimesOfDescriptor reports whether the call is futimens or futimes, which have a null path.
func (c *call) setsTimesOfDescriptor() bool {
	return (c.Kind == calls.Utimens || c.Kind == calls.Utimes) && c.From.Dir != 0 &&
		c.notice.Args[c.From.Path.Index()] == 0 && c.integer(c.From.Dir) != unix.AT_FDCWD
}

// times reads the access and modification times in any of their three forms.
// Nil means now.
func (c *call) times() ([]unix.Timespec, error) {
	var times [2]unix.Timespec
	switch {
	case c.rest(0) == 0:
		return nil, nil
	case c.Kind == calls.Utime:
		var seconds unix.Utimbuf
		err := c.read(c.rest(0), bytesOf(&seconds))
		return []unix.Timespec{{Sec: seconds.Actime}, {Sec: seconds.Modtime}}, err
	}
	if err := c.read(c.rest(0), bytesOf(&times)); err != nil || c.Kind == calls.Utimens {
		return times[:], err
	}
	for i, micro := range times {
		if micro.Nsec < 0 || micro.Nsec >= 1e6 {
			return nil, unix.EINVAL
		}
		times[i].Nsec *= 1000
	}
	return times[:], nil
}

const maxXattr, maxXattrName = 64 << 10, 255

func (c *call) xattrNameArg() (string, error) {
	name, err := c.text(c.rest(0))
	if errors.Is(err, unix.ENAMETOOLONG) || err == nil && (name == "" || len(name) > maxXattrName) {
		return "", unix.ERANGE
	}
	return name, err
}

func (c *call) readXattr() error {
	var name string
	var err error
	address, size := c.rest(0), c.rest(1)
	if c.Kind == calls.GetXattr {
		if name, err = c.xattrNameArg(); err != nil {
			return err
		}
		address, size = c.rest(1), c.rest(2)
	}
	value := make([]byte, min(size, maxXattr))
	err = c.actOnTarget(func(o *object) (err error) {
		if c.Kind == calls.GetXattr {
			c.result, err = unix.Getxattr(o.link(), name, value)
		} else {
			c.result, err = unix.Listxattr(o.link(), value)
		}
		return err
	}, policy.ReadXattr)
	if err != nil || size == 0 {
		return err
	}
	return c.write(address, value[:c.result])
}

func (c *call) writeXattr() error {
	if c.Kind == calls.SetXattr && uint32(c.rest(3))&^(unix.XATTR_CREATE|unix.XATTR_REPLACE) != 0 {
		return unix.EINVAL
	}
	name, err := c.xattrNameArg()
	if err != nil {
		return err
	}
	actions := []policy.Action{policy.WriteXattr}
	if c.Kind == calls.RemoveXattr {
		return c.actOnTarget(func(o *object) error { return unix.Removexattr(o.link(), name) }, actions...)
	}
	if c.rest(2) > maxXattr {
		return unix.E2BIG
	}
	value := make([]byte, c.rest(2))
	if err := c.read(c.rest(1), value); err != nil {
		return err
	}
	if name == accessACL { // it sets the mode
		actions = append(actions, policy.Chmod)
	}
	return c.actOnTarget(func(o *object) error { return unix.Setxattr(o.link(), name, value, int(int32(c.rest(3)))) }, actions...)
}

func (c *call) ioctl() error {
	o, err := c.openFile(c.integer(c.From.Dir))
	if err != nil {
		return err
	}
	request := uint32(c.rest(0))
	if slices.Contains(calls.FlagRequests[:], request) {
		return c.setFlags(&o, request)
	}
	isDevice := o.is(unix.S_IFCHR) || o.is(unix.S_IFBLK)
	c.neverBlocks = !isDevice
	err = c.inEachLayer(func(layer *layerBinding) error {
		if !isDevice || o.physical == "" || slices.Contains(layer.Inherited, o.stat.Rdev) {
			return nil
		}
		return c.judgeIn(layer, c.fileIn(layer, &o), policy.Ioctl)
	})
	if err != nil {
		return err
	}
	if request == unix.TIOCGPTPEER {
		return c.openPeer(&o)
	}
	return errContinue
}

func (c *call) setFlags(o *object, request uint32) error {
	if !o.is(unix.S_IFREG) && !o.is(unix.S_IFDIR) {
		return unix.ENOTTY
	}
	var argument [28]byte // struct fsxattr; the other requests take an int
	given := argument[:4]
	if request == calls.SetFsxattr {
		given = argument[:]
	}
	if err := c.read(c.rest(1), given); err != nil {
		return err
	}
	if err := c.judgeFile(o, policy.SetFlags); err != nil {
		return err
	}
	return c.act(func() error {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(o.fd), uintptr(request), uintptr(unsafe.Pointer(&argument)))
		return orNil(errno)
	})
}

func orNil(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
