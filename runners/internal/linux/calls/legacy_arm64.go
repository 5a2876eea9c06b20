//go:build linux

package calls

import "golang.org/x/sys/unix"

const sysFstatat = unix.SYS_FSTATAT

var legacy = [...]Call{}

// LegacyDoors are this architecture's own ways round a policy.
var LegacyDoors map[uint32]string
