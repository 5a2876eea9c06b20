//go:build linux

package broker

import (
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// maxBindings is how many of the sandbox's sockets of each kind are remembered.
const maxBindings = 1024

// owners are the layers under which a socket was made. To each of them it is the sandbox's own.
type owners []*Layer

func (c *call) owners() (layers owners) {
	for _, l := range c.layers {
		layers = append(layers, l.Layer)
	}
	return layers
}

func (c *call) tracksOwnSockets() bool {
	return slices.ContainsFunc(c.layers, func(l layerBinding) bool { return l.testsOwnSockets })
}

// judgeOwned judges a connection to a socket that some layers own.
func (c *call) judgeOwned(subject policy.Subject, whose owners) error {
	return c.inEachLayer(func(layer *layerBinding) error {
		subject.Own = slices.Contains(whose, layer.Layer)
		return c.judgeIn(layer, subject, policy.Connect)
	})
}

// ownSockets are the unix sockets that the sandbox has bound: the latest maxBindings of each kind.
type ownSockets struct {
	mutex    sync.Mutex
	files    []ownSocketFile
	abstract []ownAbstractSocket
}

// An ownSocketFile is known by its inode, which no other socket can ever be bound to.
type ownSocketFile struct {
	id inodeID
	// pin keeps the inode's number from going to another file.
	pin    int
	owners owners
}

// An ownAbstractSocket has a name that anybody may take once it is closed.
type ownAbstractSocket struct {
	name string
	kind int
	// link is how /proc shows a descriptor for it, and binder is the likeliest process to have one.
	link   string
	binder int
	cookie uint64
	owners owners
}

// noteSocketFile follows a bind, while no name can change.
func (c *call) noteSocketFile(dir int, name string) {
	pin, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	var stat unix.Stat_t
	if unix.Fstat(pin, &stat) != nil {
		unix.Close(pin)
		return
	}
	t := &c.ownSockets
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.forgetFiles(func(f ownSocketFile) bool {
		var now unix.Stat_t
		return unix.Fstat(f.pin, &now) != nil || now.Nlink == 0
	})
	if len(t.files) == maxBindings {
		unix.Close(t.files[0].pin)
		t.files = t.files[1:]
	}
	t.files = append(t.files, ownSocketFile{idOf(&stat), pin, c.owners()})
}

func (t *ownSockets) forgetFiles(gone func(ownSocketFile) bool) {
	t.files = slices.DeleteFunc(t.files, func(f ownSocketFile) bool {
		if !gone(f) {
			return false
		}
		unix.Close(f.pin)
		return true
	})
}

func (t *ownSockets) close() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.forgetFiles(func(ownSocketFile) bool { return true })
}

func (t *ownSockets) ownersOfFile(stat *unix.Stat_t) owners {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if i := slices.IndexFunc(t.files, func(f ownSocketFile) bool { return f.id == idOf(stat) }); i >= 0 {
		return t.files[i].owners
	}
	return nil
}

// noteAbstractSocket follows a bind. It asks for the name, which the kernel may have chosen.
func (c *call) noteAbstractSocket(s *socket) {
	local, _ := localAddress(s.fd)
	name, isPath, err := local.unixName()
	var stat unix.Stat_t
	if err != nil || isPath || unix.Fstat(s.fd, &stat) != nil {
		return
	}
	cookie, err := s.cookie()
	if err != nil {
		return
	}
	made := ownAbstractSocket{name, s.kind, "socket:[" + strconv.FormatUint(stat.Ino, 10) + "]", c.callerPID(), cookie, c.owners()}
	t := &c.ownSockets
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.abstract = slices.DeleteFunc(t.abstract, func(a ownAbstractSocket) bool { return a.name == name && a.kind == s.kind })
	t.abstract = append(t.abstract[max(len(t.abstract)-maxBindings+1, 0):], made)
}

// pinAbstractSocket returns the owners of the socket that has a name. It holds
// the socket until the call ends, so that the name cannot pass to another.
func (c *call) pinAbstractSocket(name string, kind int) owners {
	t := &c.ownSockets
	t.mutex.Lock()
	i := slices.IndexFunc(t.abstract, func(a ownAbstractSocket) bool { return a.name == name && a.kind == kind })
	if i < 0 {
		t.mutex.Unlock()
		return nil
	}
	a := t.abstract[i]
	t.mutex.Unlock()
	if c.pinSocketIn(a.binder, a) {
		return a.owners
	}
	all, _ := procfs.Numbered("/proc")
	if slices.ContainsFunc(all, func(pid int) bool { return procfs.Descends(pid, c.pid) && c.pinSocketIn(pid, a) }) {
		return a.owners
	}
	return nil
}

func (c *call) pinSocketIn(pid int, a ownAbstractSocket) bool {
	dir := procfs.Dir(pid) + "/fd/"
	numbers, _ := procfs.Numbered(dir)
	return slices.ContainsFunc(numbers, func(number int) bool {
		if link, _ := os.Readlink(dir + strconv.Itoa(number)); link != a.link {
			return false
		}
		pidfd, err := c.hold(unix.PidfdOpen(pid, 0))
		if err != nil {
			return false
		}
		fd, err := c.hold(unix.PidfdGetfd(pidfd, number, 0))
		if err != nil {
			return false
		}
		cookie, err := (&socket{fd: fd}).cookie()
		return err == nil && cookie == a.cookie
	})
}
