//go:build linux

package broker

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// Programs list interfaces through a netlink socket, by which root could also change them.
// The kernel takes a change only if the socket's opener had CAP_NET_ADMIN too, unless the
// message has an address (netlink_net_capable). So the broker opens the socket without that
// capability, and sends with no address.

func (c *call) keepsRoutes() bool {
	return permitted()&(1<<unix.CAP_NET_ADMIN) != 0 && c.Watched[policy.SystemSocket] && c.Watched[policy.Connect]
}

// openRoutesToRead is socket(AF_NETLINK, kind, NETLINK_ROUTE).
func (c *call) openRoutesToRead(kind int) error {
	var fd int
	err := c.act(func() error {
		header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
		var held [2]unix.CapUserData
		if err := unix.Capget(&header, &held[0]); err != nil {
			return err
		}
		fewer := held
		fewer[0].Effective &^= 1 << unix.CAP_NET_ADMIN
		err := unix.Capset(&header, &fewer[0])
		if err == nil {
			defer unix.Capset(&header, &held[0]) //nolint:errcheck // A thread may always take back what it is permitted.
			fd, err = unix.Socket(unix.AF_NETLINK, kind|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.give(fd, kind&unix.SOCK_CLOEXEC != 0, false)
}

// isRouting reports whether the socket is one that [call.openRoutesToRead] would have made.
func (c *call) isRouting(s *socket) bool {
	return s.domain == unix.AF_NETLINK && c.keepsRoutes() && s.protocol() == unix.NETLINK_ROUTE
}

// isKernel reports whether a netlink address names no process and no group.
func (a address) isKernel() bool {
	return len(a) >= unix.SizeofSockaddrNetlink && binary.NativeEndian.Uint64(a[4:]) == 0
}
