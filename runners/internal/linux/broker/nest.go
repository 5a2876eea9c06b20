//go:build linux

package broker

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// Linux allows one listener above a process. So a sandbox that is started inside
// this one hands its policy to us, and we add it as a layer. A layer can only refuse
// more, so any process may ask.

// maxNestedPolicy is room for the largest profile, with its imports.
const maxNestedPolicy = 16 << 20

// control serves prctl([calls.Control]).
func (c *call) control() error {
	switch c.notice.Args[1] {
	case calls.AskVersion:
		c.result = calls.NestingVersion
		return nil
	case calls.Nest:
		err := c.nest(c.integer(3), c.notice.Args[3], c.notice.Args[4])
		if err == nil || errors.Is(err, errAnswered) {
			return err
		}
		return c.refuseCall(refusal("prctl", fmt.Errorf("the broker cannot take on a nested policy: %w", err)))
	default:
		return unix.EINVAL
	}
}

func refusal(call string, reason error) seccomp.Result {
	return seccomp.Fail(unix.EPERM).Because(call, reason.Error())
}

// nest puts a child of the caller under one more layer.
func (c *call) nest(child int, address, size uint64) error {
	if size > maxNestedPolicy {
		return unix.E2BIG
	}
	request := make([]byte, size)
	if err := c.read(address, request); err != nil {
		return err
	}
	if err := c.checkNestable(child); err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	connection := os.NewFile(uintptr(pair[0]), "nested sandbox")
	c.cover() // compiling can take a while
	layer, serve, err := c.config.Nested(request, connection)
	var inner *domain
	if err == nil {
		inner, err = c.addLayer(child, layer)
	}
	if err != nil {
		connection.Close()
		unix.Close(pair[1])
		return err
	}
	go func(domains *domains) {
		defer connection.Close()
		serve()
		domains.end(inner)
	}(&c.domains)
	return c.give(pair[1], true, false)
}

// checkNestable refuses a process that is not the caller's child, or to which a path
// means something else than it does to us. An outer policy that denies nothing lets
// a process change that.
func (c *call) checkNestable(child int) error {
	if stat, err := procfs.ReadStat(child); err != nil || stat.Parent != c.callerPID() {
		return unix.ECHILD
	}
	for _, name := range [...]string{"/root", "/ns/mnt", "/ns/user", "/ns/pid"} {
		ours, err := os.Stat(procfs.Dir(c.pid) + name)
		if errors.Is(err, os.ErrNotExist) { // the kernel lacks this kind of namespace
			continue
		}
		if theirs, err := os.Stat(procfs.Dir(child) + name); err != nil || !os.SameFile(ours, theirs) {
			return errors.New("the process has another root directory or namespace than the outer sandbox")
		}
	}
	return nil
}

func (c *call) addLayer(child int, layer *Layer) (*domain, error) {
	const maxLayers = 16 // as many as Landlock has
	if err := layer.begin(c.callerPID(), child); err != nil {
		return nil, err
	}
	c.domains.entering.Lock()
	defer c.domains.entering.Unlock()
	outer, err := c.domains.of(child)
	if err != nil {
		return nil, err
	}
	if len(outer.layers) == maxLayers {
		return nil, unix.E2BIG
	}
	inner := outer.withLayer(layer)
	if inner.carries = outer.carries || !c.config.Layer.Filter.StopsAllOf(layer.Filter); inner.carries {
		if err := c.tracer.Follow(child); err != nil {
			return nil, fmt.Errorf("it governs more calls than the outer one, for which the broker must trace the process: %w", err)
		}
	}
	return inner, c.domains.enter(child, inner)
}
