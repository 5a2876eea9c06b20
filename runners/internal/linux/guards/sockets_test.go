//go:build linux

package guards

import (
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

var loopback = [4]byte{127, 0, 0, 1}

// listenUnbound has the kernel choose a port. Its argument is a port that refuses.
func listenUnbound(args []string) {
	listen := func(key string, prepare func(fd int) error) {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err == nil {
			_ = prepare(fd)
			err = unix.Listen(fd, 1)
		}
		say(key, err)
	}
	listen("fresh", func(int) error { return nil })
	// The socket gives up its port, but getsockname still reports it.
	listen("refused", func(fd int) error {
		return unix.Connect(fd, &unix.SockaddrInet4{Addr: loopback, Port: number(args[0])})
	})
	listen("bound", func(fd int) error { return unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback}) })
}

func TestListenDoesNotBindWhatBindMayNot(t *testing.T) {
	closed := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	defer unix.Close(closed)
	check(unix.Bind(closed, &unix.SockaddrInet4{Addr: loopback}))
	command := child("listen", strconv.Itoa(must(unix.Getsockname(closed)).(*unix.SockaddrInet4).Port))

	newFixture(t, `(deny network-bind (local tcp "*:1"))`).alike(command)
	for _, rules := range []string{"(deny network-bind)", `(deny network-bind)(allow network-bind (local tcp "*:1"))`} {
		for _, mode := range []string{exact, kernel} {
			said := newFixture(t, rules).expect(mode, command, outcomes{"fresh": "EPERM", "bound": "EPERM"})
			if said["refused"] != "EPERM" && said["refused"] != "EINVAL" { // the latter from kernels that never allow it
				t.Errorf("%s, %s: after a refused connect, listen says %s", rules, mode, said["refused"])
			}
		}
	}
}

func askForZeroCopy([]string) {
	say("option", unix.SetsockoptInt(must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)), unix.SOL_SOCKET, unix.SO_ZEROCOPY, 1))
}

// The broker sends a copy, so a program would wait for ever to hear that its buffer is free.
func TestZeroCopyIsNotOfferedWhereTheBrokerSends(t *testing.T) {
	newFixture(t).expect(exact, child("zerocopy"), outcomes{"option": "ok"})
	newFixture(t, "(deny network-outbound)").expect(exact, child("zerocopy"), outcomes{"option": "ENOPROTOOPT"})
}
