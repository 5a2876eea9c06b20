//go:build linux

package broker

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// mapFile serves an mmap that makes a file executable.
//
// The kernel makes the call, so another thread could swap the descriptor after it is judged.
// That gains it nothing: a descriptor that can be mapped can be read into executable memory.
// The rule keeps a program from being made to load a library.
func (c *call) mapFile() error {
	fd, err := c.pinDescriptor(c.integer(c.From.Dir))
	if err != nil {
		return err
	}
	o, err := c.examine(fd)
	if err != nil {
		return err
	}
	// A compiler that runs what it makes keeps that in a memory file or in /dev/zero.
	if o.isMemoryFile() || !o.is(unix.S_IFREG) {
		return errContinue
	}
	// The program's own file is executable already, and Node maps a part of it again.
	if running, err := c.runningProgram(); err == nil && idOf(&running.stat) == idOf(&o.stat) {
		return errContinue
	}
	return cmp.Or(c.judgeFile(&o, policy.MapFile), errContinue)
}
