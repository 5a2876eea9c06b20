//go:build linux

package broker

import (
	"cmp"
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
	lookup
	// start is the directory that the path starts from.
	start int
	links int
	// ancestors are the directories from start down to the parent of the current
	// one. They are kept only when openat2 confines the path to start.
	ancestors []identity
	// knowsRoot is set once the kernel would have looked up the root directory.
	knowsRoot bool
}

// run follows the kernel's link_path_walk. Rest is what is left of the path.
func (w *walk) run(rest string) (object, *entry, error) {
	w.knowsRoot = w.resolves(scoped)
	dir, rest := w.skipToLastName(w.start, rest)
	for {
		if strings.HasPrefix(rest, "/") {
			var err error
			if dir, err = w.jumpToRoot(dir); err != nil {
				return object{}, nil, err
			}
			rest = cmp.Or(strings.TrimLeft(rest, "/"), ".")
		}
		name, after, hasSlash := strings.Cut(rest, "/")
		after = strings.TrimLeft(after, "/")
		last := after == ""
		if w.creating && hasSlash && last && !isDots(name) {
			return w.refuseSlash(dir, rest)
		}
		next, err := w.stepInScope(dir, name)
		if errors.Is(err, errLeavesScope) {
			return object{}, nil, unix.EXDEV
		} else if err != nil {
			return w.stop(dir, rest, last, err)
		}
		if next.is(unix.S_IFLNK) && (hasSlash || w.followLink) {
			if w.resolves(unix.RESOLVE_NO_SYMLINKS) {
				return w.stop(dir, name, false, unix.ELOOP)
			}
			var text string
			if next, text, err = w.followSymlink(dir, name, next.fd, last); err != nil {
				return object{}, nil, err
			}
			if text != "" {
				rest = text + rest[len(name):]
				if o, ok := w.finishInOneCall(dir, rest); ok {
					return o, nil, nil
				}
				dir, rest = w.skipToLastName(dir, rest)
				continue
			}
			name = "." // one of /proc's links, whose name is not that of the file
		}
		if hasSlash && !next.is(unix.S_IFDIR) {
			return w.stop(dir, rest, false, unix.ENOTDIR)
		}
		if last {
			o, err := w.examineEntry(dir, name, next.fd)
			o.own = next.own
			return o, nil, err
		}
		dir, rest = next.fd, after
		w.closePrevious(dir)
	}
}

func isDots(name string) bool { return name == "." || name == ".." }

// finishInOneCall is a short cut, as most links lead to a path with no more of them.
func (w *walk) finishInOneCall(dir int, rest string) (object, bool) {
	if w.resolveFlags() != 0 || w.creating && strings.HasSuffix(rest, "/") {
		return object{}, false
	}
	o, err := w.pinWithoutLinks(dir, rest, w.followLink)
	return o, err == nil
}

// skipToLastName is a short cut over the directories of a path, if the kernel finds no link
// among them. The walk would have come to the same directory, and judged nothing on its way.
func (w *walk) skipToLastName(dir int, rest string) (int, string) {
	cut := strings.LastIndexByte(strings.TrimRight(rest, "/"), '/') + 1
	if cut == 0 || w.resolveFlags() != 0 {
		return dir, rest
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	parent, err := w.hold(unix.Openat2(dir, rest[:cut], &how))
	if err != nil {
		return dir, rest
	}
	return parent, rest[cut:]
}

// step pins one name in dir, without following it.
func (w *walk) step(dir int, name string) (object, error) {
	const flags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := w.hold(unix.Openat2(dir, name, &unix.OpenHow{Flags: flags, Resolve: w.resolveFlags() & unix.RESOLVE_NO_XDEV}))
	if errors.Is(err, unix.EACCES) {
		if parent, failure := w.examineShallow(dir); failure == nil && w.isCallersOwn(&parent) {
			fd, err = w.pinAsCaller(parent.physical+"/"+name, flags)
		}
	}
	next := object{fd: fd}
	if err != nil {
		return next, err
	}
	err = unix.Fstat(fd, &next.stat)
	return next, err
}

// refuseSlash answers O_CREAT on a last name with a slash after it: whatever is
// there, that is EISDIR, once the directory has proved searchable.
func (w *walk) refuseSlash(dir int, rest string) (object, *entry, error) {
	_, err := w.step(dir, ".")
	return w.stop(dir, rest, false, cmp.Or(err, error(unix.EISDIR)))
}

// closePrevious closes the directory that came before dir, so that a long path
// does not use up the broker's descriptors.
func (w *walk) closePrevious(dir int) {
	const plenty = 32
	if n := len(w.held); n > plenty && w.held[n-1] == dir && w.held[n-2] != w.start {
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

// followSymlink follows the link called name in dir. It returns the link's text, or,
// for one of /proc's links that has no real text, the file that it leads to.
func (w *walk) followSymlink(dir int, name string, fd int, last bool) (object, string, error) {
	const noSymFollow = 0x2000
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil {
		return object{}, "", err
	}
	if w.links++; w.links > maxLinks || fs.Flags&noSymFollow != 0 {
		return object{}, "", unix.ELOOP
	}
	link, err := w.examineEntry(dir, name, fd)
	if err != nil {
		return object{}, "", err
	}
	if fs.Type == unix.PROC_SUPER_MAGIC {
		o, text, err := w.throughProc(dir, name, &link)
		if err == nil && text == "" {
			err = w.checkMagicLink(dir, o.fd)
		}
		return o, text, err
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
