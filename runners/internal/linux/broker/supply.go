//go:build linux

package broker

import (
	"encoding/binary"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/promisecalls"
)

const ownExecutable = "/proc/self/exe"

var errNotSupplied = errors.New("the call is the program's own")

// supply gives a program what its loader and its C library need, whatever it has
// promised. A program could pose as its loader, so each thing is checked as well:
// it gets libraries, and nothing else. It returns nil if the call is to go on.
func (c *call) supply(layer *layerBinding, allowed bool) error {
	held := layer.promised
	if c.notice.Number == unix.SYS_MMAP && !allowed {
		protection, flags := c.notice.Args[2], c.notice.Args[3]
		if held.Has(pledge.Stdio) && protection&unix.PROT_WRITE == 0 && flags&unix.MAP_ANONYMOUS == 0 && c.inLoader() {
			return nil
		}
	}
	if !allowed && c.turnsOnBTI() {
		return unix.EACCES
	}
	if c.Call == nil || !c.NamesFile() || c.emptyPath || layer.exempt || allowed && len(layer.Promises.Pledge.Unveiled) == 0 {
		return errNotSupplied
	}
	writing, follow := false, c.Kind != calls.Readlink && c.flags()&unix.AT_SYMLINK_NOFOLLOW == 0
	switch c.Kind {
	case calls.Open:
		follow = c.flags()&unix.O_NOFOLLOW == 0
		if writing = writes(c.flags()) || c.flags()&unix.O_TRUNC != 0; c.flags()&unix.O_PATH != 0 {
			return errNotSupplied
		}
	case calls.Stat, calls.Statx, calls.Access, calls.Readlink:
	default:
		return errNotSupplied
	}
	at, err := c.readPathArg(c.From)
	if c.supplied != nil { // by an outer pledge
		at.path = c.suppliedAs
	}
	// Under RESOLVE_IN_ROOT, "/dev/null" could be any file.
	if err != nil || at.path == "" || c.resolves(unix.RESOLVE_IN_ROOT) {
		return errNotSupplied
	}
	dir, forLibc := promisecalls.LibcFile(held, path.Clean(at.path), writing)
	if forLibc = forLibc && !strings.Contains(at.path, ".."); !forLibc && (writing || !c.inLoader()) {
		return errNotSupplied
	}

	o, err := c.pinPastUnveil(at, follow)
	if err == nil && (forLibc && staysIn(dir, &o) || !forLibc && c.isLoaders(at.path, &o)) {
		c.supplied, c.suppliedAs, layer.exempt = &o, at.path, true
		return nil
	}
	if allowed && err == nil {
		return errNotSupplied
	}
	return unix.ENOENT
}

// pinPastUnveil finds a file whatever any pledge hides.
func (c *call) pinPastUnveil(at location, follow bool) (object, error) {
	before := slices.Clone(c.layers)
	defer copy(c.layers, before)
	for i := range c.layers {
		c.layers[i].exempt = c.layers[i].Promises != nil
	}
	return c.pin(at, follow)
}

// staysIn keeps a link from leading the C library out of its directory, but for
// the two that distributions make.
func staysIn(dir string, o *object) bool {
	return strings.HasPrefix(o.physical, dir) || o.physical == "/etc/locale.alias" || o.physical == "/etc/localtime"
}

// isLoaders reports whether the loader has a use for the file: its configuration,
// a library, a directory to search, or the name of the program.
func (c *call) isLoaders(name string, o *object) bool {
	switch {
	case c.Kind == calls.Readlink:
		return name == ownExecutable
	case o.is(unix.S_IFDIR):
		return c.Kind != calls.Open
	case !o.is(unix.S_IFREG):
		return false
	case strings.HasPrefix(o.physical, "/etc/ld.so.") || strings.HasPrefix(o.physical, "/etc/ld-musl-"):
		return true
	}
	const typeOffset, sharedObject = 16, 3
	head := c.head(o)
	return strings.Contains(path.Base(o.physical), ".so") && len(head) > typeOffset+2 &&
		strings.HasPrefix(string(head), "\x7fELF") && binary.NativeEndian.Uint16(head[typeOffset:]) == sharedObject
}

// turnsOnBTI reports whether the call is the mprotect with which glibc's loader, on
// arm64, guards the branch targets of a program's code. It carries on if refused.
func (c *call) turnsOnBTI() bool {
	const protBTI = 0x10
	return c.notice.Number == unix.SYS_MPROTECT && c.notice.Args[2]&protBTI != 0 && c.inLoader()
}

// inLoader reports whether the call was made by the dynamic loader's code.
func (c *call) inLoader() bool {
	const mostCode = 1 << 20
	base := procfs.LoaderBase(c.tid)
	return base != 0 && c.notice.Instruction-base < mostCode
}
