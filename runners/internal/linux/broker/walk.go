//go:build linux

package broker

import (
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

const maxLinks = 40

// A walk resolves a path one name at a time. Left to the kernel, links would go
// unjudged, and those in /proc would lead to the broker's own files.
type walk struct {
	*call
	follow, creating bool
	links            int
}

func (w *walk) run(at location) (object, *entry, error) {
	dir, rest := at.start, at.path
	for {
		if strings.HasPrefix(rest, "/") {
			root, err := w.hold(unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0))
			if err != nil {
				return object{}, nil, err
			}
			if dir, rest = root, strings.TrimLeft(rest, "/"); rest == "" {
				rest = "."
			}
		}
		name, after, more := strings.Cut(rest, "/")
		after = strings.TrimLeft(after, "/")
		if w.creating && more && after == "" && name != "." && name != ".." {
			return w.refuseSlash(dir, rest)
		}
		fd, err := w.hold(w.step(dir, name))
		if err != nil {
			return w.stop(dir, rest, after == "", err)
		}
		next := object{fd: fd}
		if err := unix.Fstat(fd, &next.stat); err != nil {
			return object{}, nil, err
		}
		if next.is(unix.S_IFLNK) && (more || w.follow) {
			var text string
			if next, text, err = w.through(dir, name, fd, after == ""); err != nil {
				return object{}, nil, err
			}
			if text != "" {
				rest = text + rest[len(name):]
				if w.creating && strings.HasSuffix(rest, "/") {
					continue
				}
				// Most links lead to a path with no more of them.
				if fd, err := w.pinWithoutLinks(dir, rest, w.follow); err == nil {
					o, err := w.examine(fd)
					return o, nil, err
				}
				continue
			}
		}
		if more && !next.is(unix.S_IFDIR) {
			return w.stop(dir, rest, false, unix.ENOTDIR)
		}
		if after == "" {
			o, err := w.examine(next.fd)
			o.own = next.own
			return o, nil, err
		}
		dir, rest = next.fd, after
		w.keepOnly(dir, at.start)
	}
}

// step pins one name in dir, without following it.
func (w *walk) step(dir int, name string) (int, error) {
	const flags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat(dir, name, flags, 0)
	if errors.Is(err, unix.EACCES) {
		if parent, err := w.examine(dir); err == nil && w.isOwnDescriptors(&parent) {
			return w.openInOwnDescriptors(dir, name, flags)
		}
	}
	return fd, err
}

// refuseSlash answers O_CREAT on a last name with a slash after it: whatever is
// there, that is EISDIR, once the directory has proved searchable.
func (w *walk) refuseSlash(dir int, rest string) (object, *entry, error) {
	_, err := w.pinWithoutLinks(dir, ".", true)
	if err == nil {
		err = unix.EISDIR
	}
	return w.stop(dir, rest, false, err)
}

// keepOnly closes the directory before the last, so that a long path does not
// use up our descriptors.
func (w *walk) keepOnly(dir, start int) {
	const plenty = 32
	if n := len(w.held); n > plenty && w.held[n-1] == dir && w.held[n-2] != start {
		unix.Close(w.held[n-2])
		w.held = append(w.held[:n-2], dir)
	}
}

// stop ends a walk that cannot take the next name of rest from dir.
func (w *walk) stop(dir int, rest string, last bool, cause error) (object, *entry, error) {
	parent, err := w.examine(dir)
	if err != nil {
		return object{}, nil, err
	}
	if w.creating && last && errors.Is(cause, unix.ENOENT) {
		return object{}, &entry{dir: parent, name: rest}, nil
	}
	if parent.physical != "" {
		if err := w.judge(w.subject(path.Join(parent.physical, rest), 0), policy.Lookup); err != nil {
			return object{}, nil, err
		}
	}
	return object{}, nil, cause
}

// through follows the link called name in dir. It returns the link's text, or,
// for one of /proc's links that has no real text, the file that it leads to.
func (w *walk) through(dir int, name string, fd int, last bool) (object, string, error) {
	const noSymFollow = 0x2000
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil {
		return object{}, "", err
	}
	if w.links++; w.links > maxLinks || fs.Flags&noSymFollow != 0 {
		return object{}, "", unix.ELOOP
	}
	link, err := w.examine(fd)
	if err != nil {
		return object{}, "", err
	}
	if fs.Type == unix.PROC_SUPER_MAGIC {
		return w.throughProc(dir, name, &link)
	}
	if err := w.judgeFile(&link, policy.Follow); err != nil {
		return object{}, "", err
	}
	if last && w.planted(dir, &link) { // the kernel follows one in the middle of a path
		return object{}, "", unix.EACCES
	}
	text, err := w.linkText(&link)
	return object{}, text, err
}

// planted applies one of the kernel's protections, which acting through a pin
// would skip: against what another user has left in a directory such as /tmp.
func (c *call) planted(dir int, o *object) bool {
	var parent unix.Stat_t
	if o.stat.Uid == c.fileUser() || unix.Fstat(dir, &parent) != nil || parent.Mode&unix.S_ISVTX == 0 || parent.Uid == o.stat.Uid {
		return false
	}
	forAll, forGroup := parent.Mode&unix.S_IWOTH != 0, parent.Mode&unix.S_IWGRP != 0 && !o.is(unix.S_IFLNK)
	sysctl, optional := protections[o.stat.Mode&unix.S_IFMT]
	if !optional {
		return forAll
	}
	level, known := procfs.Sysctl(sysctl)
	return forAll && (level > 0 || !known) || forGroup && level > 1
}

var protections = map[uint32]string{
	unix.S_IFLNK: "fs/protected_symlinks", unix.S_IFIFO: "fs/protected_fifos", unix.S_IFREG: "fs/protected_regular",
}
