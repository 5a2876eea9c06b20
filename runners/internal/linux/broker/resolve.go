//go:build linux

package broker

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

// A location is a path as the caller gave it, with our own pin on the directory
// that it starts from.
type location struct {
	start int
	path  string
}

// locate copies a name out of the caller.
func (c *call) locate(name calls.Name) (location, error) {
	if c.supplied != nil {
		return location{c.supplied.fd, c.supplied.physical}, nil
	}
	var path string
	if !c.emptyPath {
		var err error
		if path, err = c.text(c.notice.Args[name.Path.Index()]); err != nil {
			return location{}, err
		}
	}
	dir := unix.AT_FDCWD
	if name.Dir != 0 {
		dir = c.integer(name.Dir)
	}
	return c.from(dir, path)
}

// from places a path that starts at one of the caller's directories. The sandbox
// cannot change its root or its mounts, so an absolute one means the same to us.
func (c *call) from(dir int, path string) (location, error) {
	if strings.HasPrefix(path, "/") {
		return location{unix.AT_FDCWD, path}, nil
	}
	start, err := c.directory(dir)
	return location{start, path}, err
}

// target pins the file that the call is about: a descriptor, or a path with the
// usual AT_ flags. onDescriptor tells which it was.
func (c *call) target(flags int) (o object, onDescriptor bool, err error) {
	pathless := c.From.Path == 0 || c.notice.Args[c.From.Path.Index()] == 0 && c.From.Dir != 0 &&
		(c.Kind == calls.Utimens || c.Kind == calls.Utimes)
	if pathless {
		o, err = c.openFile(c.integer(c.From.Dir))
		return o, true, err
	}
	at, err := c.locate(c.From)
	if err != nil {
		return o, false, err
	}
	if at.path == "" && flags&unix.AT_EMPTY_PATH != 0 {
		o, err = c.examine(at.start)
		return o, true, err
	}
	o, err = c.pin(at, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	return o, false, err
}

// openFile returns a file that the caller has really opened, as fchmod needs.
func (c *call) openFile(theirs int) (object, error) {
	fd, err := c.descriptor(theirs)
	if err != nil {
		return object{}, err
	}
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || flags&unix.O_PATH != 0 {
		return object{}, unix.EBADF
	}
	return c.examine(fd)
}

// pin finds an existing file.
func (c *call) pin(at location, follow bool) (object, error) {
	o, _, err := c.find(at, follow, false)
	return o, err
}

// find is pin that, when creating, can instead return the vacant name that the
// path leads to.
func (c *call) find(at location, follow, creating bool) (object, *entry, error) {
	if c.supplied != nil {
		return *c.supplied, nil, nil
	}
	o, vacant, err := c.reach(at, follow, creating)
	switch {
	case err != nil:
	case vacant != nil:
		err = c.judgeEntry(vacant, 0, policy.Lookup)
	case c.Watched[policy.Lookup]:
		err = c.judgeFile(&o, policy.Lookup)
	}
	return o, vacant, err
}

// reach takes one call where a path has no links, and walks it otherwise.
func (c *call) reach(at location, follow, creating bool) (object, *entry, error) {
	if at.path == "" {
		return object{}, nil, unix.ENOENT
	}
	if creating && strings.HasSuffix(at.path, "/") {
		return (&walk{call: c, follow: follow, creating: creating}).run(at)
	}
	fd, err := c.pinWithoutLinks(at.start, at.path, follow)
	if err == nil {
		o, err := c.examine(fd)
		return o, nil, err
	}
	if errors.Is(err, unix.ELOOP) || creating || c.Watched[policy.Lookup] || c.thread.assumed != nil && errors.Is(err, unix.EACCES) {
		return (&walk{call: c, follow: follow, creating: creating}).run(at)
	}
	return object{}, nil, err
}

func (c *call) pinWithoutLinks(start int, path string, follow bool) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	return c.hold(unix.Openat2(start, path, &how))
}

// entryAt pins the directory of a path's last name, which is never followed.
func (c *call) entryAt(at location) (*entry, error) {
	if at.path == "" {
		return nil, unix.ENOENT
	}
	cut := strings.LastIndexByte(strings.TrimRight(at.path, "/"), '/') + 1
	e := &entry{name: at.path[cut:]}
	if strings.Trim(at.path, "/") == "" {
		cut, e.name = 1, "."
	}
	var err error
	if e.dir, _, err = c.reach(location{at.start, at.path[:cut] + "."}, true, false); err != nil {
		return nil, err
	}
	err = unix.Fstatat(e.dir.fd, strings.TrimRight(e.name, "/"), &e.stat, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return nil, err
	}
	e.exists = err == nil
	return e, c.judgeEntry(e, vnodeOf(&e.stat), policy.Lookup)
}

// named is entryAt for one of the call's arguments.
func (c *call) named(name calls.Name) (*entry, error) {
	at, err := c.locate(name)
	if err != nil {
		return nil, err
	}
	return c.entryAt(at)
}
