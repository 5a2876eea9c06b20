//go:build linux

package broker

import (
	"cmp"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// isTerminalMaster reports whether the file is /dev/ptmx, each open of which makes a pseudo-terminal.
func (o *object) isTerminalMaster() bool {
	const ptmxMinor = 2
	return o.is(unix.S_IFCHR) && o.stat.Rdev == unix.Mkdev(auxiliaryMajor, ptmxMinor)
}

func openPeerOf(master, flags int) (int, error) {
	fd, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, uintptr(flags|ourOpenFlags))
	return int(fd), orNil(errno)
}

// openPeer serves the ioctl that opens a pty's terminal from its master, with no path.
func (c *call) openPeer(master *object) error {
	// Another driver could take the request to mean something else.
	if !master.isTerminalMaster() {
		if vnodeOf(&master.stat) == policy.TTY {
			return unix.EIO
		}
		return unix.ENOTTY
	}
	fd, err := c.hold(openPeerOf(master.fd, unix.O_PATH))
	if err != nil {
		return err
	}
	terminal, err := c.examine(fd)
	if err != nil {
		return err
	}
	flags := int(int32(c.rest(1)))
	if flags&unix.O_PATH != 0 { // as in open
		return cmp.Or(c.judgeFile(&terminal, policy.Stat), errContinue)
	}
	if err := c.judgeContent(&terminal, reads(flags), writes(flags)); err != nil {
		return err
	}
	err = c.act(func() (err error) {
		fd, err = openPeerOf(master.fd, flags)
		return err
	})
	if err != nil {
		return err
	}
	return c.give(fd, flags&unix.O_CLOEXEC != 0, writes(flags))
}

// useCallersTerminal repins /dev/tty, which to the kernel would mean ours.
func (c *call) useCallersTerminal(o *object) error {
	theirs, err := procfs.ReadStat(c.tid)
	if err != nil || theirs.Terminal == 0 {
		return unix.ENXIO
	}
	if ours, err := procfs.ReadStat(c.pid); err == nil && ours.Terminal == theirs.Terminal {
		return nil
	}
	fd, err := c.hold(pinPhysical("/dev/pts/" + strconv.Itoa(int(unix.Minor(theirs.Terminal)))))
	if err == nil {
		*o, err = c.examine(fd)
	}
	if err != nil || o.stat.Rdev != theirs.Terminal {
		return unix.ENXIO
	}
	return nil
}

// acquiresTerminal reports whether an open would give the caller a controlling terminal,
// by the conditions of the kernel's tty_open.
func (c *call) acquiresTerminal(o *object, flags int) bool {
	if vnodeOf(&o.stat) != policy.TTY || unix.Major(o.stat.Rdev) == auxiliaryMajor || flags&unix.O_NOCTTY != 0 || !reads(flags) {
		return false
	}
	stat, err := procfs.ReadStat(c.tid)
	return err == nil && stat.Terminal == 0 && stat.Session == c.callerPID()
}

// adoptTerminal makes a terminal the controlling one of the helper's process. Like an
// open, it does nothing if another session has it.
func (h *helper) adoptTerminal(fd int) {
	if theirs, err := h.give(fd); err == nil {
		_, _ = h.Call(unix.SYS_IOCTL, theirs, unix.TIOCSCTTY, 0)
	}
}
