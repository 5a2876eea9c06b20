//go:build !linux && !darwin

package plugins

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func readSysctl(c *Call) error {
	_, err := unix.SysctlRaw(c.Target)
	return err
}

// restoreDefaultAction is not needed for pledge's SIGABRT, which cannot be caught.
func restoreDefaultAction(syscall.Signal) error { return nil }
