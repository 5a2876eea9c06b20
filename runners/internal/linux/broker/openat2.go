//go:build linux

package broker

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

const (
	// scoped are the flags that confine a path to the directory that it starts from.
	scoped = unix.RESOLVE_BENEATH | unix.RESOLVE_IN_ROOT

	resolveCached     = 0x20
	knownResolveFlags = scoped | unix.RESOLVE_NO_XDEV | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_MAGICLINKS | resolveCached
	// O_TMPFILE has the highest bit of the flags of open that the broker knows.
	knownOpenFlags = tmpfileBit<<1 - 1
)

// decodeOpenat2 turns a call of openat2(2) into the openat that it stands for, and
// leaves any other alone. It reads struct open_how once, so promises, the policy and
// the open itself all see the same flags. The call must then never be continued.
func (c *call) decodeOpenat2() error {
	if c.Call == nil || c.Kind != calls.OpenHow {
		return nil
	}
	how, err := c.readOpenHow(c.rest(0), c.rest(1))
	if err != nil {
		return err
	}
	_, err = c.hold(unix.Openat2(noDescriptor, noPath, how))
	if err := argumentError(err); err != nil {
		return err
	}
	if how.Flags&^knownOpenFlags != 0 || how.Resolve&^knownResolveFlags != 0 {
		return c.decline(Event{Operation: "broker"}, unix.EINVAL, "openat2 was given a flag that is newer than the broker")
	}
	if !c.sharesOurView() {
		return c.decline(Event{Operation: "broker"}, unix.ENOSYS,
			"the broker cannot make openat2 for a process that has a root directory or a namespace of its own")
	}
	c.how, c.Call, c.notice.Number = how, c.calls[unix.SYS_OPENAT], unix.SYS_OPENAT
	c.notice.Args[c.Flags.Index()], c.notice.Args[c.Rest.Index()] = how.Flags, how.Mode
	return nil
}

// readOpenHow follows the kernel's copy_struct_from_user: a larger structure is
// accepted if the rest of it is zero.
func (c *call) readOpenHow(address, size uint64) (*unix.OpenHow, error) {
	if size < unix.SizeofOpenHow {
		return nil, unix.EINVAL
	}
	if size > uint64(os.Getpagesize()) {
		return nil, unix.E2BIG
	}
	given, how := make([]byte, size), &unix.OpenHow{}
	if err := c.read(address, given); err != nil {
		return nil, err
	}
	known := copy(bytesOf(how), given)
	if slices.ContainsFunc(given[known:], func(b byte) bool { return b != 0 }) {
		return nil, unix.E2BIG
	}
	return how, nil
}

// resolveFlags are openat2's RESOLVE_ flags, and zero for any other call.
func (c *call) resolveFlags() uint64 {
	if c.how == nil {
		return 0
	}
	return c.how.Resolve
}

// resolves reports whether the call has any of these RESOLVE_ flags.
func (c *call) resolves(flags uint64) bool { return c.resolveFlags()&flags != 0 }

// openPath serves openat2 with O_PATH.
func (c *call) openPath(at location, flags int) error {
	o, err := c.pinAndJudge(at, flags&unix.O_NOFOLLOW == 0, policy.Stat)
	if err != nil {
		return err
	}
	// The pin itself will not do: it may be a copy of a descriptor that can read or write.
	fd, err := unix.Openat(c.descriptors, o.number(), flags&^unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return c.givePath(fd, flags&unix.O_CLOEXEC != 0)
}

var errLeavesScope = errors.New("the path leads out of the directory that it must stay beneath")

// stepInScope is [walk.step] under RESOLVE_BENEATH and RESOLVE_IN_ROOT. A ".." must
// lead back to the directory that the walk came through. If a rename has made it lead
// elsewhere, the answer is EAGAIN, as in the kernel's handle_dots.
func (w *walk) stepInScope(dir int, name string) (object, error) {
	w.knowsRoot = w.knowsRoot || name == ".."
	if !w.resolves(scoped) || name == "." {
		return w.step(dir, name)
	}
	depth := len(w.ancestors)
	if name == ".." && depth == 0 {
		same, err := w.step(dir, ".")
		if err == nil && w.resolves(unix.RESOLVE_BENEATH) {
			err = errLeavesScope
		}
		return same, err
	}
	next, err := w.step(dir, name)
	if err != nil || !next.is(unix.S_IFDIR) {
		return next, err
	}
	if name != ".." {
		parent, err := identify(dir, "")
		w.ancestors = append(w.ancestors, parent)
		return next, err
	}
	if reached, err := identify(next.fd, ""); err != nil || reached != w.ancestors[depth-1] {
		return next, unix.EAGAIN
	}
	w.ancestors = w.ancestors[:depth-1]
	return next, nil
}

// jumpToRoot returns the directory that a leading slash stands for, in a path or in the
// text of a link that lies in dir. It follows the kernel's nd_jump_root.
func (w *walk) jumpToRoot(dir int) (root int, err error) {
	switch {
	case w.resolves(unix.RESOLVE_BENEATH):
		return -1, unix.EXDEV
	case w.resolves(unix.RESOLVE_IN_ROOT):
		root, w.ancestors = w.start, nil
	default:
		if root, err = w.hold(unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)); err != nil {
			return -1, err
		}
	}
	// The kernel takes a root that it has not looked up yet to be on another mount.
	if w.links > 0 && w.resolves(unix.RESOLVE_NO_XDEV) && (!w.knowsRoot || !onOneMount(dir, root)) {
		return -1, unix.EXDEV
	}
	w.knowsRoot = true
	return root, nil
}

// checkMagicLink applies the RESOLVE_ flags to a link in /proc that leads from dir
// straight to a file. It follows the kernel's nd_jump_link.
func (w *walk) checkMagicLink(dir, file int) error {
	switch {
	case w.resolves(unix.RESOLVE_NO_MAGICLINKS):
		return unix.ELOOP
	case w.resolves(scoped), w.resolves(unix.RESOLVE_NO_XDEV) && !onOneMount(dir, file):
		return unix.EXDEV
	}
	return nil
}
