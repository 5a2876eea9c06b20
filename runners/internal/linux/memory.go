//go:build linux && !race

package linux

import "golang.org/x/sys/unix"

// shareMemory is the flag that spares a [Child] a copy of our address space.
const shareMemory = unix.CLONE_VM
