package plugins

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/tree"
)

// connectTimeout bounds a connect to an address that never answers.
const connectTimeout = 2 * time.Second

// A socketCall is what a probe does with a new socket.
type socketCall func(fd int, address unix.Sockaddr) error

func parseSocket(name string) (domain, kind int, err error) {
	switch name {
	case "", "tcp", "inet":
		return unix.AF_INET, unix.SOCK_STREAM, nil
	case "udp":
		return unix.AF_INET, unix.SOCK_DGRAM, nil
	case "tcp6", "inet6":
		return unix.AF_INET6, unix.SOCK_STREAM, nil
	case "udp6":
		return unix.AF_INET6, unix.SOCK_DGRAM, nil
	case "unix":
		return unix.AF_UNIX, unix.SOCK_STREAM, nil
	}
	return 0, 0, fmt.Errorf("unknown socket %q: use tcp, udp, tcp6, udp6 or unix", name)
}

func validSocket(c *Call) error {
	_, _, err := parseSocket(c.Target)
	return err
}

func openSocket(c *Call) error {
	domain, kind, err := parseSocket(c.Target)
	if err != nil {
		return err
	}
	fd, err := newSocket(domain, kind)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// parseAddress looks no name up: that would be many attempts, not one.
func parseAddress(text string) (domain int, address unix.Sockaddr, err error) {
	numeric := text
	if port, found := strings.CutPrefix(text, "localhost:"); found {
		numeric = "127.0.0.1:" + port
	}
	parsed, err := netip.ParseAddrPort(numeric)
	if err != nil || parsed.Addr().Zone() != "" {
		return 0, nil, fmt.Errorf("%q is no numeric address and port, and names are not looked up: "+
			"write 127.0.0.1:80, [::1]:80, localhost:80 or a listener's ${name}", text)
	}
	if parsed.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: parsed.Addr().As4(), Port: int(parsed.Port())}, nil
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: parsed.Addr().As16(), Port: int(parsed.Port())}, nil
}

func validAddress(c *Call) error {
	_, _, err := parseAddress(c.Target)
	return err
}

func onInet(kind int, do socketCall) func(*Call) error {
	return func(c *Call) error {
		domain, address, err := parseAddress(c.Target)
		if err != nil {
			return err
		}
		return withSocket(domain, kind, address, do)
	}
}

func onUnix(do socketCall) func(*Call) error {
	return func(c *Call) error {
		name := c.Target
		if !abstract(name) {
			name = c.here(name)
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

// abstract reports whether a unix socket's name is no path.
func abstract(name string) bool { return runtime.GOOS == "linux" && strings.HasPrefix(name, "@") }

func unlessAbstract(find func(*Call) string) func(*Call) string {
	return func(c *Call) string {
		if abstract(c.Target) {
			return ""
		}
		return find(c)
	}
}

func couldBindUnix(c *Call) error {
	if abstract(c.Target) {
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
	for deadline := time.Now().Add(connectTimeout); time.Now().Before(deadline); {
		wait := int(time.Until(deadline).Milliseconds())
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, max(wait, 1))
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if ready <= 0 {
			continue
		}
		errno, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
		if err == nil && errno != 0 {
			return unix.Errno(errno)
		}
		return err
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
