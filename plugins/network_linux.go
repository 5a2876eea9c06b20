package plugins

import (
	"os"

	"golang.org/x/sys/unix"
)

// currentNetwork leaves out what cannot be told.
func currentNetwork() (id networkID) {
	id.Link, _ = os.Readlink("/proc/self/ns/net")
	// A filter may kill for a socket, so a launched worker makes one only if it must.
	if id.Link != "" && isLaunched() {
		return id
	}
	for _, domain := range []int{unix.AF_UNIX, unix.AF_INET} {
		if fd, err := newSocket(domain, unix.SOCK_STREAM); err == nil {
			id.Cookie, _ = unix.GetsockoptUint64(fd, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
			unix.Close(fd)
			break
		}
	}
	return id
}
