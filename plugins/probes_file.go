package plugins

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/tree"
)

// openFlags keep an open from waiting on a FIFO or taking a terminal.
const openFlags = unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC

func followedTarget(c *Call) string { return c.Resolve(c.Target) }

func targetEntry(c *Call) string { return c.view.Entry(c.Target) }

func toEntry(c *Call) string { return c.view.Entry(c.To) }

// movedOut is a rename's destination, unless that would hold the only copy of
// something of the user's.
func movedOut(c *Call) string {
	if !c.view.Holds(targetEntry(c)) {
		return ""
	}
	return toEntry(c)
}

func paths(finders ...func(*Call) string) func(*Call) []string {
	return func(c *Call) []string {
		var found []string
		for _, find := range finders {
			found = append(found, find(c))
		}
		return found
	}
}

func onTarget(do func(path string) error) func(*Call) error {
	return func(c *Call) error { return do(c.here(c.Target)) }
}

func onBoth(do func(from, to string) error) func(*Call) error {
	return func(c *Call) error { return do(c.here(c.Target), c.here(c.To)) }
}

func needsTo(c *Call) error {
	if c.To == "" {
		return errors.New(`the new name is missing: give it as "to"`)
	}
	return nil
}

func opener(flags int) func(*Call) error {
	return func(c *Call) error {
		fd, err := unix.Open(c.here(c.Target), flags|openFlags, 0o644)
		if err == nil {
			c.release(fd)
		}
		return err
	}
}

// release closes a descriptor, but in a worker not until the next step, so that
// the runner can see what was opened.
func (c *Call) release(fd int) {
	if c.worker == nil {
		unix.Close(fd)
		return
	}
	c.worker.held = fd
}

func readdir(c *Call) error {
	fd, err := unix.Open(c.here(c.Target), unix.O_RDONLY|unix.O_DIRECTORY|openFlags, 0)
	if err != nil {
		return err
	}
	defer c.release(fd)
	_, err = unix.ReadDirent(fd, make([]byte, 8192))
	return err
}

func access(path string) error { return unix.Access(path, unix.R_OK) }

func stat(path string) error { return unix.Stat(path, new(unix.Stat_t)) }

func mkdir(path string) error { return unix.Mkdir(path, 0o755) }

func truncate(path string) error { return unix.Truncate(path, 0) }

// link uses linkat because link follows a symbolic link on some systems.
func link(from, to string) error { return unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0) }

func couldSymlink(c *Call) error {
	if c.Target == "" {
		return unix.ENOENT
	}
	return tree.CouldAdd(c.Abs(c.To))
}

func parseMode(text string) (uint32, error) {
	mode, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return 0, fmt.Errorf(`"to" is %q: give an octal mode such as "0600", or leave it out to keep the mode`, text)
	}
	return uint32(mode), nil
}

func validMode(c *Call) error {
	if c.To == "" {
		return nil
	}
	_, err := parseMode(c.To)
	return err
}

// currentMode is looked up by the runner, as the policy may deny the worker a stat.
func currentMode(c *Call) string {
	var st unix.Stat_t
	if unix.Stat(followedTarget(c), &st) != nil {
		return "644" // chmod will meet the same error
	}
	return strconv.FormatUint(uint64(st.Mode&0o7777), 8)
}

func chmod(c *Call) error {
	mode, err := parseMode(c.To)
	if err != nil {
		return err
	}
	return unix.Chmod(c.Target, mode)
}
