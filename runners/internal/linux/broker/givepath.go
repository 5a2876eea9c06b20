//go:build linux

package broker

import "golang.org/x/sys/unix"

// givePath is [call.give] for an O_PATH descriptor, which the kernel will not inject.
// It closes fd.
func (c *call) givePath(fd int, _ bool) error {
	unix.Close(fd)
	return c.decline(Event{Operation: "broker"}, unix.ENOSYS, "the broker cannot hand over the descriptor that openat2 makes with O_PATH")
}
