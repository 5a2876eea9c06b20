//go:build linux

package calls

import "golang.org/x/sys/unix"

// Withheld are recent calls that no rule is written for. Like those past [Newest]
// they get ENOSYS under every policy, and programs use the older calls.
var Withheld = map[uint32]string{
	unix.SYS_SETXATTRAT: "setxattrat", unix.SYS_GETXATTRAT: "getxattrat", unix.SYS_LISTXATTRAT: "listxattrat",
	unix.SYS_REMOVEXATTRAT: "removexattrat", unix.SYS_FILE_GETATTR: "file_getattr", unix.SYS_FILE_SETATTR: "file_setattr",
	unix.SYS_OPEN_TREE_ATTR: "open_tree_attr", unix.SYS_LISTNS: "listns",
}
