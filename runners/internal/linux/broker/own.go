//go:build linux

package broker

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// ownFiles remembers the pseudo-terminals and the shared memory that the sandbox has made,
// each with the layers that its maker was under. So what a nested sandbox makes is the
// outer one's too, and not the other way round.
type ownFiles struct {
	// mutex is held from making a file until it is remembered, so that nobody finds it in between.
	mutex     sync.Mutex
	terminals map[inodeID]ownTerminal
	memory    map[birth][]*Layer
	// sweepAt is the size of memory at which removed files are forgotten.
	sweepAt int
}

// An ownTerminal keeps a pin, because the next terminal reuses its inode's number. The
// pinned inode loses its link when the terminal ends.
type ownTerminal struct {
	pin    int
	layers []*Layer
}

func (t ownTerminal) hasEnded() bool {
	var stat unix.Stat_t
	return unix.Fstat(t.pin, &stat) != nil || stat.Nlink == 0
}

// A birth tells a file from a later one with its inode's number. A pin would keep its memory in use.
type birth struct {
	major, minor uint32
	inode        uint64
	time         unix.StatxTimestamp
}

func birthOf(dir int, name string) (birth, error) {
	var stat unix.Statx_t
	err := unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &stat)
	return birth{stat.Dev_major, stat.Dev_minor, stat.Ino, stat.Btime}, err
}

// noteTerminal remembers the terminal of a master that has just been opened.
func (f *ownFiles) noteTerminal(master int, layers []*Layer) {
	pin, err := openPeerOf(master, unix.O_PATH)
	if err != nil {
		return
	}
	var stat unix.Stat_t
	if unix.Fstat(pin, &stat) != nil {
		unix.Close(pin)
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.forgetTerminals(ownTerminal.hasEnded)
	if f.terminals == nil {
		f.terminals = map[inodeID]ownTerminal{}
	}
	f.terminals[idOf(&stat)] = ownTerminal{pin, layers}
}

func (f *ownFiles) forgetTerminals(should func(ownTerminal) bool) {
	for id, terminal := range f.terminals {
		if should(terminal) {
			unix.Close(terminal.pin)
			delete(f.terminals, id)
		}
	}
}

func (f *ownFiles) close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.forgetTerminals(func(ownTerminal) bool { return true })
}

// create has open make the file at a physical path, and remembers it if it is shared memory.
func (f *ownFiles) create(physical string, layers []*Layer, open func() (int, error)) (int, error) {
	if !policy.IsSharedMemory(physical) {
		return open()
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.memory) >= f.sweepAt {
		f.sweep()
	}
	fd, err := open()
	if err != nil {
		return fd, err
	}
	if born, err := birthOf(fd, ""); err == nil {
		f.memory[born] = layers
	}
	return fd, nil
}

// sweep forgets the shared memory that has no name left.
func (f *ownFiles) sweep() {
	const room = 4096
	kept := map[birth][]*Layer{}
	if len(f.memory) > 0 {
		entries, err := os.ReadDir(policy.SharedMemoryDir)
		if err != nil {
			maps.Copy(kept, f.memory)
		}
		for _, entry := range entries {
			if born, err := birthOf(unix.AT_FDCWD, policy.SharedMemoryDir+entry.Name()); err == nil && f.memory[born] != nil {
				kept[born] = f.memory[born]
			}
		}
	}
	f.memory, f.sweepAt = kept, 2*len(kept)+room
}

// makers returns the layers under which a file was made, if it is one that is remembered.
// It is name in dir, or dir itself if name is empty.
func (f *ownFiles) makers(physical string, stat *unix.Stat_t, dir int, name string) []*Layer {
	switch {
	case policy.IsSharedMemory(physical):
		born, err := birthOf(dir, name)
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if err == nil {
			return f.memory[born]
		}
	case strings.HasPrefix(physical, policy.TerminalDir):
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if terminal, known := f.terminals[idOf(stat)]; known && !terminal.hasEnded() {
			return terminal.layers
		}
	}
	return nil
}

// fileIn is a pinned file as one layer knows it.
func (c *call) fileIn(layer *layerBinding, o *object) policy.Subject {
	subject := c.subject(o.physical, vnodeOf(&o.stat))
	subject.Own = layer.ownsProcessFile(subject.Path) || slices.Contains(c.ownFiles.makers(o.physical, &o.stat, o.fd, ""), layer.Layer)
	return subject
}

// entryIn is a name as one layer knows it. Shared memory that is about to be made is the sandbox's own.
func (c *call) entryIn(layer *layerBinding, e *entry, vnode policy.Vnode) policy.Subject {
	subject := c.subject(e.physical(), vnode)
	if e.exists {
		subject.Own = slices.Contains(c.ownFiles.makers(subject.Path, &e.stat, e.dir.fd, e.bareName()), layer.Layer)
	} else {
		subject.Own = policy.IsSharedMemory(subject.Path) && (vnode == policy.RegularFile || vnode == 0)
	}
	return subject
}

// ownsProcessFile reports whether a path is in the /proc folder of a process under the layer.
func (l *Layer) ownsProcessFile(path string) bool {
	if pid, _, ok := processOf(path); ok {
		return procfs.Descends(pid, l.reaper)
	}
	return policy.Within(path, host.OwnProcess)
}
