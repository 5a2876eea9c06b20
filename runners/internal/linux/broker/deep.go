//go:build linux

package broker

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	errTooDeep = errors.New("the file's real path is longer than the kernel will give")
	errMoved   = errors.New("the file no longer has the name that it was found by")
)

// deepPaths finds the real paths that are longer than PATH_MAX, which readlink will not
// give. It remembers them, or each call in a deep tree would climb all the way up.
type deepPaths struct {
	// renaming keeps the sandbox from moving a file while a path is put together from parts.
	renaming sync.RWMutex

	mutex sync.Mutex
	// hints are where files were last seen. One is checked each time that it is used.
	hints map[identity]string
	bytes int
}

// maxHintBytes is how much memory the hints may take before they are all dropped.
const maxHintBytes = 32 << 20

// deepPath returns the real path of o, which was found as name in dir. The name is "." or
// ".." if there is nothing to go by but the descriptor.
func (c *call) deepPath(dir int, name string, o *object) (string, error) {
	c.deep.renaming.RLock()
	defer c.deep.renaming.RUnlock()
	var path string
	var err error
	switch {
	case !isDots(name):
		if !isEntry(dir, name, o.fd) {
			return "", errMoved
		}
		if path, err = c.directoryPath(dir); err == nil {
			path = below(path, name)
			c.deep.noteIfDeep(o.fd, path)
		}
	case o.is(unix.S_IFDIR):
		path, err = c.directoryPath(o.fd)
	default:
		path, err = c.descriptorPath(o)
	}
	if err == nil {
		return path, nil
	}
	errno := unix.ENAMETOOLONG
	if o.stat.Nlink == 0 {
		errno = unix.ENOENT
	}
	return "", c.declinePath(name, errno, "the real path is over 4,096 bytes long, and the broker could not work it out: "+err.Error())
}

// directoryPath climbs from a directory, finding each one's name in its parent, until it
// comes to one whose path is known.
func (c *call) directoryPath(start int) (string, error) {
	dir, err := unix.FcntlInt(uintptr(start), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer func() { unix.Close(dir) }()
	var names []string
	var climbed []identity
	// Checking a hint is slow, and after a rename all those below it are stale.
	for hintsToTry := 2; ; {
		id, err := identify(dir, "")
		if err != nil {
			return "", err
		}
		if hint := c.deep.hint(id); hint != "" && hintsToTry > 0 {
			if leadsTo(hint, dir) {
				return c.deep.descend(hint, names, climbed), nil
			}
			hintsToTry--
		}
		if o, err := c.examineShallow(dir); !errors.Is(err, errTooDeep) {
			if err != nil {
				return "", err
			}
			return c.deep.descend(o.physical, names, climbed), nil
		}
		parent, err := unix.Openat(dir, "..", unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return "", err
		}
		unix.Close(dir)
		dir = parent
		name, err := subdirectoryName(parent, id)
		if err != nil {
			return "", err
		}
		names, climbed = append(names, name), append(climbed, id)
	}
}

func subdirectoryName(parent int, child identity) (string, error) {
	fd, err := unix.Openat(parent, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	for buffer := make([]byte, 4096); ; {
		size, err := unix.Getdents(fd, buffer)
		if err != nil {
			return "", err
		} else if size == 0 {
			return "", unix.ENOENT
		}
		// The inode number in an entry would not do: that of a mount point is the covered one's.
		_, _, names := unix.ParseDirent(buffer[:size], -1, nil)
		for _, name := range names {
			if id, err := identify(parent, name); err == nil && id == child {
				return name, nil
			}
		}
	}
}

// descriptorPath finds the path of a file that is not a directory, and so has no "..".
func (c *call) descriptorPath(o *object) (string, error) {
	if o.is(unix.S_IFREG) {
		if path, err := c.mappedPath(o); err == nil {
			return path, nil
		}
	}
	id, err := identify(o.fd, "")
	if hint := c.deep.hint(id); err == nil && hint != "" && leadsTo(hint, o.fd) {
		return hint, nil
	}
	return "", errors.New("only a descriptor leads to the file, and it cannot be mapped")
}

// mappedPath maps a file for a moment, as /proc/self/maps prints a path of any length.
func (c *call) mappedPath(o *object) (string, error) {
	fd, err := unix.Openat(c.descriptors, o.number(), unix.O_RDONLY|unix.O_NONBLOCK|ourOpenFlags, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	mapping, err := unix.Mmap(fd, 0, 1, unix.PROT_NONE, unix.MAP_PRIVATE)
	if err != nil {
		return "", err
	}
	defer unix.Munmap(mapping) //nolint:errcheck // It was just mapped.
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(maps)) {
		first, _, _ := strings.Cut(line, "-")
		start, _ := strconv.ParseUint(first, 16, 64)
		slash := strings.IndexByte(line, '/')
		if uintptr(start) != uintptr(unsafe.Pointer(&mapping[0])) || slash < 0 {
			continue
		}
		// A newline is printed as \012, and so are those four characters.
		printed := strings.TrimSuffix(line[slash:], "\n")
		if !strings.Contains(printed, `\012`) {
			return o.withoutDeletedMark(printed), nil
		}
		for _, path := range [...]string{printed, strings.ReplaceAll(printed, `\012`, "\n")} {
			if leadsTo(path, o.fd) {
				return path, nil
			}
		}
	}
	return "", unix.ENOENT
}

// pinPhysical pins an absolute path of any length, and follows no link.
func pinPhysical(path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	for dir := unix.AT_FDCWD; ; {
		part := path
		if len(path) >= unix.PathMax {
			part = path[:strings.LastIndexByte(path[:unix.PathMax-1], '/')+1]
		}
		fd, err := unix.Openat2(dir, part, &how)
		if dir != unix.AT_FDCWD {
			unix.Close(dir)
		}
		if dir, path = fd, path[len(part):]; err != nil || path == "" {
			return fd, err
		}
	}
}

// leadsTo reports whether a real path is that of the file that fd stands for.
func leadsTo(path string, fd int) bool {
	found, err := pinPhysical(path)
	if err != nil {
		return false
	}
	defer unix.Close(found)
	return isEntry(found, "", fd)
}

func (d *deepPaths) hint(id identity) string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.hints[id]
}

// noteIfDeep remembers the path of a file if the kernel would not give it.
func (d *deepPaths) noteIfDeep(fd int, path string) {
	if len(path) < unix.PathMax {
		return
	}
	if id, err := identify(fd, ""); err == nil {
		d.note(path, []identity{id})
	}
}

// descend returns the path that a climb started from, given the one that it came to and
// the names and identities that it passed, deepest first.
func (d *deepPaths) descend(top string, names []string, climbed []identity) string {
	if len(names) == 0 {
		return top
	}
	slices.Reverse(names)
	path := below(top, strings.Join(names, "/"))
	d.note(path, climbed)
	return path
}

// note remembers path for the first identity, its parent for the second, and so on.
func (d *deepPaths) note(path string, lineage []identity) {
	const entrySize = 64
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.hints == nil || d.bytes > maxHintBytes {
		d.hints, d.bytes = map[identity]string{}, 0
	}
	d.bytes += len(path) + entrySize*len(lineage)
	for _, id := range lineage {
		d.hints[id] = path
		path = path[:strings.LastIndexByte(path, '/')]
	}
}
