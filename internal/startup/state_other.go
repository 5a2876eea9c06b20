//go:build !linux

package startup

import "syscall"

// Exec is execve. Only on Linux can it put back what Go's runtime has changed.
func Exec(path string, args, environment []string) error {
	return syscall.Exec(path, args, environment)
}

// DismissTwin has nothing to do, as only on Linux does a process start with a twin.
func DismissTwin() {}
