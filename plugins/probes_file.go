package plugins

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/probe"
)

// openFlags keep an open from waiting on a FIFO or taking a terminal.
const openFlags = unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC

func onTarget(do func(path string) error) func(*Call) error {
	return func(c *Call) error { return do(c.pathArg(c.Target)) }
}

func onBoth(do func(from, to string) error) func(*Call) error {
	return func(c *Call) error { return do(c.pathArg(c.Target), c.pathArg(c.To)) }
}

func opener(flags int) func(*Call) error {
	return func(c *Call) error {
		fd, err := unix.Open(c.pathArg(c.Target), flags|openFlags, 0o644)
		if err == nil {
			c.closeAfterStep(fd)
		}
		return err
	}
}

// closeAfterStep closes a descriptor. A worker keeps it open until its next step, so
// that the runner can see which file was opened.
func (c *Call) closeAfterStep(fd int) {
	if c.worker == nil {
		unix.Close(fd)
		return
	}
	c.worker.lastOpened = fd
}

func readdir(c *Call) error {
	fd, err := unix.Open(c.pathArg(c.Target), unix.O_RDONLY|unix.O_DIRECTORY|openFlags, 0)
	if err != nil {
		return err
	}
	defer c.closeAfterStep(fd)
	_, err = unix.ReadDirent(fd, make([]byte, 8192))
	return err
}

// openFresh opens the target for a probe that goes on to use it. The outcome tells a
// failure to open from a later one.
func openFresh(c *Call, flags int) (int, error) {
	fd, err := unix.Open(c.pathArg(c.Target), flags|openFlags, 0o600)
	if err != nil && c.worker != nil {
		c.Result.Outcome = "open_failed"
	}
	return fd, err
}

func readFresh(c *Call) error {
	fd, err := openFresh(c, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer c.closeAfterStep(fd)
	if err := unix.Fstat(fd, new(unix.Stat_t)); err != nil {
		return err
	}
	_, err = unix.Read(fd, make([]byte, 64))
	return err
}

// couldReadFresh only opens a FIFO or a device, as a read would take its data away.
func couldReadFresh(c *Call) error {
	if info, err := os.Stat(c.pathArg(c.Target)); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return opener(unix.O_RDONLY)(c)
	}
	return readFresh(c)
}

// writer opens the target with these flags, and writes one byte.
func writer(flags int) func(*Call) error {
	return func(c *Call) error {
		fd, err := openFresh(c, unix.O_WRONLY|flags)
		if err != nil {
			return err
		}
		defer c.closeAfterStep(fd)
		_, err = unix.Write(fd, []byte("x"))
		return err
	}
}

func access(path string) error { return unix.Access(path, unix.R_OK) }

func exists(path string) error { return unix.Access(path, unix.F_OK) }

func stat(path string) error { return unix.Stat(path, new(unix.Stat_t)) }

func mkdir(path string) error { return unix.Mkdir(path, 0o755) }

func truncate(path string) error { return unix.Truncate(path, 0) }

// link uses linkat because link follows a symbolic link on some systems.
func link(from, to string) error { return unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0) }

// currentMode is looked up by the runner, as the policy may deny the worker a stat.
func currentMode(c *Call) string {
	var st unix.Stat_t
	if unix.Stat(c.Resolve(c.Target), &st) != nil {
		return "644" // chmod will meet the same error
	}
	return strconv.FormatUint(uint64(st.Mode&0o7777), 8)
}

func chmod(c *Call) error {
	mode, err := probe.ParseMode(c.To)
	if err != nil {
		return err
	}
	return unix.Chmod(c.pathArg(c.Target), mode)
}
