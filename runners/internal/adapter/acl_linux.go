package adapter

import (
	"errors"

	"golang.org/x/sys/unix"
)

func hasACLs(file string) bool {
	_, err := unix.Getxattr(file, "system.posix_acl_access", nil)
	return !errors.Is(err, unix.EOPNOTSUPP)
}
