package transparency

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const (
	enterFlag = "-enter"
	nobody    = 65534
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == enterFlag {
		fmt.Fprintln(os.Stderr, "cannot isolate the suite:", enter(os.Args[2:]))
		os.Exit(1)
	}
	m.Run()
}

// isolation returns the start of a command line that runs the rest as an ordinary
// user, with a network, processes, /dev, /run and /tmp of its own, and all else
// read-only. Each of the files appears in /run under its key, as the user may be
// unable to reach it where it is. Bubblewrap adds a user namespace unless we are root.
func isolation(t *testing.T, dir string, files map[string]string) []string {
	self, err := os.Executable()
	must(t, err)
	args := []string{
		testenv.Program(t, "bwrap"), "--die-with-parent", "--new-session",
		"--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts",
		"--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run",
		"--ro-bind", self, "/run/enter",
	}
	for _, scratch := range []string{"/tmp", "/var/tmp", "/dev/shm", "/run/home"} {
		args = append(args, "--perms", "1777", "--tmpfs", scratch)
	}
	for name, path := range files {
		path, err := filepath.Abs(path)
		must(t, err)
		args = append(args, "--ro-bind", path, "/run/"+name)
	}
	return append(args, "--chdir", dir, "/run/enter", enterFlag)
}

// enter finishes what bubblewrap began, checks the result, and becomes the command.
func enter(command []string) error {
	runtime.LockOSThread()
	if os.Getuid() == 0 {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
			return err
		}
	}
	if err := refuseOtherFamilies(); err != nil {
		return err
	}
	// Without the filter, an ordinary user gets EPERM for this family.
	if _, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0); !errors.Is(err, unix.EAFNOSUPPORT) {
		return fmt.Errorf("the filter let a packet socket through: %w", err)
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	// Some kernels put idle tunnel devices in every namespace.
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		return fmt.Errorf("the network is more than loopback: %v", interfaces)
	}
	return syscall.Exec(command[0], command, os.Environ())
}

// refuseOtherFamilies makes the kernel seem to have only the socket families that
// a network namespace contains. Tests of VSOCK, Bluetooth and the like then skip.
func refuseOtherFamilies() error {
	const (
		load, jumpIfEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
		number, firstArgument     = 0, 16 // offsets in struct seccomp_data
	)
	filter := []unix.SockFilter{
		{Code: load, K: number},
		{Code: jumpIfEqual, K: unix.SYS_SOCKET, Jt: 1},
		{Code: jumpIfEqual, K: unix.SYS_SOCKETPAIR, Jf: 6},
		{Code: load, K: firstArgument},
		{Code: jumpIfEqual, K: unix.AF_UNIX, Jt: 4},
		{Code: jumpIfEqual, K: unix.AF_INET, Jt: 3},
		{Code: jumpIfEqual, K: unix.AF_INET6, Jt: 2},
		{Code: jumpIfEqual, K: unix.AF_NETLINK, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Bubblewrap has set no_new_privs.
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
