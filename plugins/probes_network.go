package plugins

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
)

// connectTimeout bounds a connect to an address that never answers.
const connectTimeout = 2 * time.Second

// A socketCall is what a probe does with a new socket.
type socketCall func(fd int, address unix.Sockaddr) error

func openSocket(c *Call) error {
	socket, err := probe.ParseSocket(c.Target)
	if err != nil {
		return err
	}
	numbers := map[string]int{
		"AF_INET": unix.AF_INET, "AF_INET6": unix.AF_INET6, "AF_UNIX": unix.AF_UNIX,
		"SOCK_STREAM": unix.SOCK_STREAM, "SOCK_DGRAM": unix.SOCK_DGRAM,
	}
	fd, err := newSocket(numbers[socket.Domain], numbers[socket.Type])
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func onInet(kind int, do socketCall) func(*Call) error {
	return func(c *Call) error {
		address, err := probe.ParseAddress(c.Target)
		if err != nil {
			return err
		}
		return atAddress(address, kind, do)
	}
}

func atAddress(address netip.AddrPort, kind int, do socketCall) error {
	ip, port := address.Addr(), int(address.Port())
	if ip.Is4() {
		return withSocket(unix.AF_INET, kind, &unix.SockaddrInet4{Addr: ip.As4(), Port: port}, do)
	}
	return withSocket(unix.AF_INET6, kind, &unix.SockaddrInet6{Addr: ip.As16(), Port: port}, do)
}

func onUnix(do socketCall) func(*Call) error {
	return func(c *Call) error {
		name := c.Target
		if !isAbstract(name) {
			name = c.pathArg(name)
		}
		return withSocket(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: name}, do)
	}
}

func withSocket(domain, kind int, address unix.Sockaddr, do socketCall) error {
	fd, err := newSocket(domain, kind)
	if err != nil {
		return fmt.Errorf("socket: %w", err)
	}
	defer unix.Close(fd)
	return do(fd, address)
}

// isAbstract reports whether a unix socket's name is in Linux's abstract namespace, and so is not a path.
func isAbstract(name string) bool { return runtime.GOOS == "linux" && strings.HasPrefix(name, "@") }

func couldBindUnix(c *Call) error {
	if isAbstract(c.Target) {
		return onUnix(unix.Bind)(c)
	}
	if len(c.Target) >= len(unix.RawSockaddrUnix{}.Path) {
		return unix.EINVAL
	}
	err := tree.CouldAdd(c.Abs(c.Target))
	if errors.Is(err, unix.EEXIST) {
		return unix.EADDRINUSE
	}
	return err
}

func connect(fd int, address unix.Sockaddr) error {
	err := unix.Connect(fd, address)
	if !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	if err := await(fd, unix.POLLOUT, connectTimeout); err != nil {
		return err
	}
	errno, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
	if err == nil && errno != 0 {
		return unix.Errno(errno)
	}
	return err
}

// await waits until a socket is ready for events, or has an error to report.
func await(fd int, events int16, timeout time.Duration) error {
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		wait := int(time.Until(deadline).Milliseconds())
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, max(wait, 1))
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if ready > 0 {
			return nil
		}
	}
	return unix.ETIMEDOUT
}

func listen(fd int, address unix.Sockaddr) error {
	if err := unix.Bind(fd, address); err != nil {
		return fmt.Errorf("bind: %w", err)
	}
	return unix.Listen(fd, 1)
}

func send(fd int, address unix.Sockaddr) error { return unix.Sendto(fd, []byte{0}, 0, address) }
