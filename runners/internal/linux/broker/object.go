//go:build linux

package broker

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// An object is a file that the broker has pinned, so that what it judges is what
// it then acts on.
type object struct {
	fd   int
	stat unix.Stat_t
	// physical is where the kernel says that it is. It is empty for a pipe or a
	// socket, which is nowhere.
	physical string
	// own is set when fd is a copy of a descriptor that the caller has open.
	own bool
}

// An entry is a name in a pinned directory. There may be no file by that name.
type entry struct {
	dir object
	// name keeps any slashes that followed it, which the kernel gives meaning.
	name   string
	exists bool
	stat   unix.Stat_t
}

// number is a pin's name in the broker's descriptors directory.
func (o *object) number() string { return strconv.Itoa(o.fd) }

// link is a path that leads to the pin itself, even if that is a symbolic link.
func (o *object) link() string { return "/proc/self/fd/" + o.number() }

func (o *object) is(kind uint32) bool { return o.stat.Mode&unix.S_IFMT == kind }

// examine finds out what a descriptor of ours stands for, and where.
func (c *call) examine(fd int) (object, error) {
	o := object{fd: fd}
	if err := unix.Fstat(fd, &o.stat); err != nil {
		return o, err
	}
	buffer := c.thread.buffer[:]
	n, err := unix.Readlinkat(c.descriptors, o.number(), buffer)
	if err != nil || buffer[0] != '/' {
		return o, err
	}
	o.physical = string(buffer[:n])
	// A file that has lost its name is judged by the one it had.
	if former, marked := strings.CutSuffix(o.physical, " (deleted)"); marked {
		var named unix.Stat_t
		if unix.Lstat(o.physical, &named) != nil || named.Dev != o.stat.Dev || named.Ino != o.stat.Ino {
			o.physical = former
		}
	}
	return o, nil
}

// subject is a file as the policy knows it: the caller's own directory in /proc
// is /proc/self.
func (c *call) subject(physical string, vnode policy.Vnode) policy.Subject {
	if pid, rest, ok := processOf(physical); ok && pid == c.callerPID() {
		physical = strings.TrimSuffix("/proc/self/"+rest, "/")
	}
	return policy.Subject{Path: physical, Vnode: vnode}
}

// judgeFile judges actions on a file. What is nowhere can be reached only through
// a descriptor, and descriptors keep working.
func (c *call) judgeFile(o *object, actions ...policy.Action) error {
	if o.physical == "" {
		return nil
	}
	return c.judge(c.subject(o.physical, vnodeOf(&o.stat)), actions...)
}

func (e *entry) physical() string { return below(e.dir.physical, strings.TrimRight(e.name, "/")) }

func below(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// judgeEntry judges actions on a name, as that of a file of the given type.
func (c *call) judgeEntry(e *entry, vnode policy.Vnode, actions ...policy.Action) error {
	return c.judge(c.subject(e.physical(), vnode), actions...)
}

func vnodeOf(stat *unix.Stat_t) policy.Vnode {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return policy.RegularFile
	case unix.S_IFDIR:
		return policy.Directory
	case unix.S_IFLNK:
		return policy.Symlink
	case unix.S_IFIFO:
		return policy.FIFO
	case unix.S_IFSOCK:
		return policy.SocketFile
	case unix.S_IFBLK:
		return policy.BlockDevice
	case unix.S_IFCHR:
		if isTerminal(stat.Rdev) {
			return policy.TTY
		}
		return policy.CharacterDevice
	default:
		return 0
	}
}

// The major numbers of terminals.
const (
	consoleMajor, auxiliaryMajor = 4, 5
	firstPtyMajor, lastPtyMajor  = 136, 143
	modemMajor, usbSerialMajor   = 166, 188
)

func isTerminal(device uint64) bool {
	switch major := unix.Major(device); major {
	case consoleMajor, auxiliaryMajor, modemMajor, usbSerialMajor:
		return true
	default:
		return firstPtyMajor <= major && major <= lastPtyMajor
	}
}
