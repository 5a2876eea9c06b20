//go:build linux

package broker

import (
	"errors"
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

// isMemoryFile reports whether memfd_create made the file.
func (o *object) isMemoryFile() bool {
	return o.stat.Nlink == 0 && strings.HasPrefix(o.physical, "/memfd:")
}

// unnamedFile is the name by which a policy knows a file made with O_TMPFILE, in the
// directory where it was made. The kernel's name has the inode's number in it, which
// is not known beforehand and differs from run to run.
const unnamedFile = "(unnamed)"

// deletedMark is what the kernel puts after the path of a file that has lost its name.
const deletedMark = " (deleted)"

// examine finds out what a descriptor of ours stands for, and where.
func (c *call) examine(fd int) (object, error) { return c.examineEntry(fd, ".", fd) }

// examineEntry is examine for a file that was just found as name in dir.
func (c *call) examineEntry(dir int, name string, fd int) (object, error) {
	o, err := c.examineShallow(fd)
	if errors.Is(err, errTooDeep) {
		o.physical, err = c.deepPath(dir, name, &o)
	}
	return o, err
}

// examineShallow is examine that fails with errTooDeep where the kernel will not give the path.
func (c *call) examineShallow(fd int) (object, error) {
	o := object{fd: fd}
	if err := unix.Fstat(fd, &o.stat); err != nil {
		return o, err
	}
	buffer := c.thread.buffer[:]
	n, err := c.readPinLink(fd, buffer)
	if errors.Is(err, unix.ENAMETOOLONG) {
		return o, errTooDeep
	}
	if err != nil || buffer[0] != '/' {
		return o, err
	}
	o.physical = o.withoutDeletedMark(string(buffer[:n]))
	return o, nil
}

// withoutDeletedMark takes the kernel's path for the file. One that has lost its name
// is judged by the name it had.
func (o *object) withoutDeletedMark(printed string) string {
	former, marked := strings.CutSuffix(printed, deletedMark)
	if !marked || leadsTo(printed, o.fd) {
		return printed
	}
	if dir, unnamed := strings.CutSuffix(former, "/#"+strconv.FormatUint(o.stat.Ino, 10)); unnamed {
		return below(dir, unnamedFile)
	}
	return former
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
	return c.inEachLayer(func(layer *layerBinding) error { return c.judgeIn(layer, c.fileIn(layer, o), actions...) })
}

// bareName is the name without its slashes, which leaves nothing of the root's.
func (e *entry) bareName() string { return strings.TrimRight(e.name, "/") }

func (e *entry) physical() string { return below(e.dir.physical, e.bareName()) }

func below(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// judgeEntry judges actions on a name, as that of a file of the given type.
func (c *call) judgeEntry(e *entry, vnode policy.Vnode, actions ...policy.Action) error {
	return c.inEachLayer(func(layer *layerBinding) error { return c.judgeIn(layer, c.entryIn(layer, e, vnode), actions...) })
}

var vnodes = map[uint32]policy.Vnode{
	unix.S_IFREG:  policy.RegularFile,
	unix.S_IFDIR:  policy.Directory,
	unix.S_IFLNK:  policy.Symlink,
	unix.S_IFIFO:  policy.FIFO,
	unix.S_IFSOCK: policy.SocketFile,
	unix.S_IFBLK:  policy.BlockDevice,
	unix.S_IFCHR:  policy.CharacterDevice,
}

func vnodeOf(stat *unix.Stat_t) policy.Vnode {
	vnode := vnodes[stat.Mode&unix.S_IFMT]
	if vnode == policy.CharacterDevice && isTerminal(stat.Rdev) {
		return policy.TTY
	}
	return vnode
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
