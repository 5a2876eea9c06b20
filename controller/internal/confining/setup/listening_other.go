//go:build !linux

package setup

import (
	"errors"

	"golang.org/x/sys/unix"
)

// isListening reports whether a TCP server seems to have the port, as it cannot be bound on loopback.
func isListening(port uint16) bool {
	return isTaken(unix.AF_INET, &unix.SockaddrInet4{Port: int(port), Addr: [4]byte{127, 0, 0, 1}}) ||
		isTaken(unix.AF_INET6, &unix.SockaddrInet6{Port: int(port), Addr: [16]byte{15: 1}})
}

func isTaken(family int, address unix.Sockaddr) bool {
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return errors.Is(unix.Bind(fd, address), unix.EADDRINUSE)
}
