//go:build linux

package broker

import (
	"cmp"
	"errors"
	"path"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

const (
	setIDBits = unix.S_ISUID | unix.S_ISGID
	// O_NOCTTY: opening a terminal for the program must not make it the broker's
	// controlling terminal.
	ourOpenFlags = unix.O_CLOEXEC | unix.O_NOCTTY
)

// tmpfileBit is the part of O_TMPFILE that is not O_DIRECTORY.
const tmpfileBit = unix.O_TMPFILE &^ unix.O_DIRECTORY

// open serves open(2), openat, creat and openat2.
func (c *call) open() error {
	flags := c.flags()
	if flags&(unix.O_CREAT|tmpfileBit) != 0 {
		_, err := c.hold(unix.Openat(noDescriptor, noPath, flags, 0))
		if err := argumentError(err); err != nil {
			return err
		}
	}
	at, err := c.readPathArg(c.From)
	if err != nil {
		return err
	}
	followLink := flags&unix.O_NOFOLLOW == 0
	switch {
	case flags&unix.O_PATH != 0 && c.how != nil:
		return c.openPath(at, flags)
	case flags&unix.O_PATH != 0:
		// What the descriptor is used for is judged then.
		return c.judgeAndContinue(at, followLink)
	case flags&(unix.O_CREAT|unix.O_TRUNC) != 0 && c.outOfDescriptors():
		// The kernel finds this out before it makes or empties the file.
		return unix.EMFILE
	case flags&tmpfileBit != 0:
		return c.openUnnamed(at, flags)
	case flags&unix.O_CREAT != 0:
		return c.openOrCreate(at, flags)
	}
	o, err := c.pin(at, followLink)
	if err != nil {
		return err
	}
	return c.reopen(&o, flags)
}

func (c *call) openOrCreate(at location, flags int) error {
	exclusive := flags&unix.O_EXCL != 0
	wanted := lookup{followLink: flags&unix.O_NOFOLLOW == 0 && !exclusive, creating: true}
	for range maxRetries {
		o, vacant, err := c.pinOrVacantName(at, wanted)
		switch {
		case err != nil:
			return err
		case vacant == nil && exclusive:
			return unix.EEXIST
		case vacant == nil:
			return c.reopen(&o, flags)
		}
		// If another process makes the file first, it must be judged as it is.
		if err := c.create(vacant, vacant.name, flags|unix.O_EXCL); exclusive || !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return c.declinePath(at.path, unix.EAGAIN, "the file was made and removed again each time that the broker tried to open it")
}

// openUnnamed serves O_TMPFILE, whose path is that of the directory for the new file.
func (c *call) openUnnamed(at location, flags int) error {
	dir, _, err := c.resolve(at, lookup{followLink: flags&unix.O_NOFOLLOW == 0})
	if err != nil {
		return err
	}
	if !dir.is(unix.S_IFDIR) {
		return cmp.Or(c.judgeFile(&dir, policy.Lookup), error(unix.ENOTDIR))
	}
	e := &entry{dir: dir, name: unnamedFile}
	if err := c.judgeEntry(e, 0, policy.Lookup); err != nil {
		return err
	}
	return c.create(e, ".", flags)
}

func reads(flags int) bool  { return flags&unix.O_ACCMODE != unix.O_WRONLY }
func writes(flags int) bool { return flags&unix.O_ACCMODE != unix.O_RDONLY }

// modeArg is the mode given to open, mkdir, mknod, chmod or access.
func (c *call) modeArg() uint32 { return uint32(c.rest(0)) }

func (c *call) setsID(flags int) bool {
	return flags&(unix.O_CREAT|tmpfileBit) != 0 && c.modeArg()&setIDBits != 0
}

// create judges a new file as e, and makes it by opening name in e's directory.
func (c *call) create(e *entry, name string, flags int) error {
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
	fd, err := c.judgeAndCreate(e, name, flags, actions)
	if err != nil {
		return err
	}
	c.deep.noteIfDeep(fd, e.physical())
	return c.give(fd, flags&unix.O_CLOEXEC != 0, true)
}

// judgeAndCreate asks again where the directory is, as it may have moved since it was
// pinned, and keeps it there until the file is made.
func (c *call) judgeAndCreate(e *entry, name string, flags int, actions []policy.Action) (fd int, err error) {
	c.naming.RLock()
	defer c.naming.RUnlock()
	if e.dir, err = c.examine(e.dir.fd); err != nil {
		return -1, err
	}
	if err := c.inEachLayer(func(layer *layerBinding) error {
		file := c.entryIn(layer, e, policy.RegularFile)
		file.New = true
		return c.judgeIn(layer, file, actions...)
	}); err != nil {
		return -1, err
	}
	if err := c.useUmask(); err != nil {
		return -1, err
	}
	err = c.act(func() (err error) {
		fd, err = c.ownFiles.create(e.physical(), c.domain.layers, func() (int, error) {
			return unix.Openat(e.dir.fd, name, flags|ourOpenFlags, c.modeArg())
		})
		return err
	})
	return fd, err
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

	var adopter *helper
	if c.acquiresTerminal(o, flags) {
		adopter = c.optionalHelper()
	}
	if o.is(unix.S_IFIFO) {
		c.endAbandonedWaits()
	}
	perform := c.act
	if o.is(unix.S_IFIFO) || vnodeOf(&o.stat) == policy.TTY {
		perform = c.wait
	}
	var fd int
	err := perform(func() (err error) {
		fd, err = unix.Openat(c.descriptors, o.number(), flags&^(unix.O_CREAT|unix.O_NOFOLLOW)|ourOpenFlags, 0)
		return err
	})
	if errors.Is(err, unix.EACCES) && !changes && c.isCallersOwn(o) {
		c.acted = false
		fd, err = c.reopenAsCaller(o, flags)
	}
	if err != nil {
		return err
	}
	if o.isTerminalMaster() {
		c.ownFiles.noteTerminal(fd, c.domain.layers)
	}
	if adopter != nil {
		adopter.adoptTerminal(fd)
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
	variable, isSysctl := policy.SysctlAt(o.physical, vnodeOf(&o.stat))
	return c.inEachLayer(func(layer *layerBinding) error {
		subject, actions := c.fileIn(layer, o), []policy.Action{policy.Read, policy.Write}
		if isSysctl && len(layer.Policy.Needs(policy.ReadSysctl)) > 0 {
			subject, actions[0], actions[1] = variable, policy.ReadSysctl, policy.WriteSysctl
		}
		if !writing {
			actions = actions[:1]
		}
		if !reading {
			actions = actions[1:]
		}
		return c.judgeIn(layer, subject, actions...)
	})
}

func (c *call) plantedForCreate(o *object) bool {
	// Root's devices are left out to keep "> /dev/null" quick.
	if o.stat.Uid == c.fileUser() || o.physical == "" || o.own || o.is(unix.S_IFCHR) && o.stat.Uid == 0 {
		return false
	}
	dir, err := c.hold(pinPhysical(path.Dir(o.physical)))
	return err == nil && c.planted(dir, o)
}
