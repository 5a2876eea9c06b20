//go:build linux

package broker

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

// A location is a path as the caller gave it, with our own pin on the directory
// that it starts from.
type location struct {
	start int
	path  string
}

// A lookup says what to do with the last name of a path.
type lookup struct {
	followLink bool
	// creating asks for the vacant name, in place of ENOENT, if no file has it.
	creating bool
}

// maxRetries bounds how often a path is resolved again because its file changed.
const maxRetries = 40

// The kernel checks a call's other arguments before it looks at its path, and what
// it accepts differs between versions. Making the call with noDescriptor and noPath
// has it check them and do nothing else.
const (
	noDescriptor = -1
	noPath       = ""
)

// argumentError takes the result of a call made with [noPath], and returns what
// the kernel found wrong with the other arguments, if anything.
func argumentError(err error) error {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EBADF) {
		return nil
	}
	return err
}

// declinePath is [call.decline] for a limit of the broker's own in reaching a file.
func (c *call) declinePath(path string, errno unix.Errno, reason string) error {
	return c.decline(Event{Operation: "broker", Subject: policy.Subject{Path: path}}, errno, reason)
}

// readPathArg copies one of the call's paths out of the caller.
func (c *call) readPathArg(name calls.Name) (location, error) {
	if c.supplied != nil {
		return location{c.supplied.fd, c.supplied.physical}, nil
	}
	var path string
	if !c.emptyPath {
		var err error
		if path, err = c.text(c.notice.Args[name.Path.Index()]); err != nil {
			return location{}, err
		}
	}
	dir := unix.AT_FDCWD
	if name.Dir != 0 {
		dir = c.integer(name.Dir)
	}
	return c.from(dir, path)
}

// from places a path that starts at one of the caller's directories. The sandbox
// cannot change its root or its mounts, so an absolute one means the same to us.
func (c *call) from(dir int, path string) (location, error) {
	if strings.HasPrefix(path, "/") && !c.resolves(unix.RESOLVE_IN_ROOT) {
		return location{unix.AT_FDCWD, path}, nil
	}
	start, err := c.directory(dir)
	return location{start, path}, err
}

// target pins the file that the call is about: a descriptor, or a path with the
// usual AT_ flags. onDescriptor tells which it was.
func (c *call) target(flags int) (o object, onDescriptor bool, err error) {
	if c.From.Path == 0 || c.setsTimesOfDescriptor() {
		o, err = c.openFile(c.integer(c.From.Dir))
		return o, true, err
	}
	at, err := c.readPathArg(c.From)
	if err != nil {
		return o, false, err
	}
	if at.path == "" && flags&unix.AT_EMPTY_PATH != 0 {
		o, err = c.examine(at.start)
		return o, true, err
	}
	o, err = c.pin(at, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	return o, false, err
}

// openFile returns a file that the caller has really opened, as fchmod needs.
func (c *call) openFile(theirs int) (object, error) {
	fd, err := c.descriptor(theirs)
	if err != nil {
		return object{}, err
	}
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || flags&unix.O_PATH != 0 {
		return object{}, unix.EBADF
	}
	return c.examine(fd)
}

// pin finds an existing file.
func (c *call) pin(at location, followLink bool) (object, error) {
	o, _, err := c.pinOrVacantName(at, lookup{followLink: followLink})
	return o, err
}

// pinAndJudge finds an existing file on which the policy allows the action.
func (c *call) pinAndJudge(at location, followLink bool, action policy.Action) (object, error) {
	o, err := c.pin(at, followLink)
	if err != nil {
		return o, err
	}
	return o, c.judgeFile(&o, action)
}

// pinOrVacantName resolves a path, and refuses it if the policy hides where it leads.
func (c *call) pinOrVacantName(at location, wanted lookup) (object, *entry, error) {
	if c.supplied != nil {
		return *c.supplied, nil, nil
	}
	o, vacant, err := c.resolve(at, wanted)
	switch {
	case err != nil:
	case vacant != nil:
		err = c.judgeEntry(vacant, 0, policy.Lookup)
	case c.Watched[policy.Lookup]:
		err = c.judgeFile(&o, policy.Lookup)
	}
	return o, vacant, err
}

// resolve takes one system call where a path has no links, and walks it otherwise.
func (c *call) resolve(at location, wanted lookup) (object, *entry, error) {
	if at.path == "" {
		return object{}, nil, unix.ENOENT
	}
	if !wanted.creating || !strings.HasSuffix(at.path, "/") {
		o, err := c.pinWithoutLinks(at.start, at.path, wanted.followLink)
		if err == nil || !c.needsWalk(err, wanted) {
			return o, nil, err
		}
	}
	for range maxRetries {
		o, vacant, err := (&walk{call: c, lookup: wanted, start: at.start}).run(at.path)
		if !errors.Is(err, errMoved) {
			return o, vacant, err
		}
	}
	return object{}, nil, c.declinePath(at.path, unix.EAGAIN, "the file moved each time that the broker tried to find its real path")
}

// needsWalk reports whether a walk could end otherwise than [call.pinWithoutLinks] did.
func (c *call) needsWalk(err error, wanted lookup) bool {
	mayBeCallersOwn := errors.Is(err, unix.EACCES) // see isCallersOwn
	return errors.Is(err, unix.ELOOP) || errors.Is(err, errTooDeep) || wanted.creating || c.Watched[policy.Lookup] || mayBeCallersOwn
}

// pinWithoutLinks fails with ELOOP if the path goes through a link.
func (c *call) pinWithoutLinks(start int, path string, followLink bool) (object, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | c.resolveFlags()}
	if !followLink {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := c.hold(unix.Openat2(start, path, &how))
	if err != nil {
		return object{}, err
	}
	return c.examineShallow(fd)
}

// entryAt pins the directory of a path's last name, which is never followed.
func (c *call) entryAt(at location) (*entry, error) {
	if at.path == "" {
		return nil, unix.ENOENT
	}
	cut := strings.LastIndexByte(strings.TrimRight(at.path, "/"), '/') + 1
	e := &entry{name: at.path[cut:]}
	dirPath := at.path[:cut] + "."
	if e.bareName() == "" {
		dirPath = "/"
	}
	var err error
	if e.dir, _, err = c.resolve(location{at.start, dirPath}, lookup{followLink: true}); err != nil {
		return nil, err
	}
	err = unix.Fstatat(e.dir.fd, e.bareName(), &e.stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return nil, err
	}
	e.exists = err == nil
	return e, c.judgeEntry(e, vnodeOf(&e.stat), policy.Lookup)
}

// entryArg is entryAt for one of the call's arguments.
func (c *call) entryArg(name calls.Name) (*entry, error) {
	at, err := c.readPathArg(name)
	if err != nil {
		return nil, err
	}
	return c.entryAt(at)
}
