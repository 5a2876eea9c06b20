//go:build linux

package calls

import "golang.org/x/sys/unix"

// Withheld are recent calls that no rule is written for. Like those past [Newest]
// they get ENOSYS under every policy, and programs use the older calls.
var Withheld = [...]uint32{
	unix.SYS_SETXATTRAT, unix.SYS_GETXATTRAT, unix.SYS_LISTXATTRAT, unix.SYS_REMOVEXATTRAT,
	unix.SYS_FILE_GETATTR, unix.SYS_FILE_SETATTR, unix.SYS_OPEN_TREE_ATTR, unix.SYS_LISTNS,
}
