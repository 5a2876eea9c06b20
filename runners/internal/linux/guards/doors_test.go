//go:build linux

package guards

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

func raw(number uintptr, args ...uintptr) error {
	var a [6]uintptr
	copy(a[:], args)
	if _, _, errno := unix.Syscall6(number, a[0], a[1], a[2], a[3], a[4], a[5]); errno != 0 {
		return errno
	}
	return nil
}

// empty makes a call with null arguments, which can do nothing if it gets through.
func empty(number uintptr) func(int) error { return func(int) error { return raw(number) } }

func second[T any](_ T, err error) error { return err }

func socketOption(domain, level, option int) func(int) error {
	return func(int) error {
		fd, err := unix.Socket(domain, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		return unix.SetsockoptString(fd, level, option, "")
	}
}

var oneByte = []unix.RemoteIovec{{Len: 1}}

func ownByte() []unix.Iovec { return []unix.Iovec{{Base: new(byte), Len: 1}} }

// doors are tried with the pid of the test's outsider.
var doors = map[string]struct {
	refusal string
	try     func(outsider int) error
}{
	"io_uring_setup":    {"ENOSYS", empty(unix.SYS_IO_URING_SETUP)},
	"io_uring_enter":    {"ENOSYS", empty(unix.SYS_IO_URING_ENTER)},
	"clone3":            {"ENOSYS", empty(unix.SYS_CLONE3)},
	"newer call":        {"ENOSYS", empty(unix.SYS_GETXATTRAT)},
	"x32":               {"ENOSYS", empty(0x40000000 | unix.SYS_GETPID)},
	"i386":              {"ENOSYS", getpidOfI386},
	"open_by_handle_at": {"EPERM", empty(unix.SYS_OPEN_BY_HANDLE_AT)},
	"name_to_handle_at": {"EPERM", empty(unix.SYS_NAME_TO_HANDLE_AT)},
	"open_tree":         {"EPERM", func(int) error { return second(unix.OpenTree(unix.AT_FDCWD, "not", 0)) }},
	"mount":             {"EPERM", func(int) error { return unix.Mount("not", "missing", "", unix.MS_BIND, "") }},
	"move_mount":        {"EPERM", empty(unix.SYS_MOVE_MOUNT)},
	"keyctl":            {"ENOSYS", empty(unix.SYS_KEYCTL)},
	"mq_unlink":         {"ENOSYS", empty(unix.SYS_MQ_UNLINK)},
	"chroot":            {"EPERM", func(int) error { return unix.Chroot("missing") }},
	"unshare":           {"EPERM", func(int) error { return unix.Unshare(unix.CLONE_NEWUSER) }},
	"time namespace":    {"EPERM", func(int) error { return unix.Unshare(unix.CLONE_NEWTIME) }},
	"ptrace":            {"EPERM", unix.PtraceSeize},
	"process_vm_readv":  {"EPERM", func(pid int) error { return second(unix.ProcessVMReadv(pid, ownByte(), oneByte, 0)) }},
	"process_vm_writev": {"EPERM", func(pid int) error { return second(unix.ProcessVMWritev(pid, ownByte(), oneByte, 0)) }},
	"pidfd_getfd":       {"EPERM", func(pid int) error { return second(unix.PidfdGetfd(must(unix.PidfdOpen(pid, 0)), 0, 0)) }},
	"prlimit":           {"EPERM", func(pid int) error { return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) }},
	"TIOCSTI":           {"EPERM", typeIntoOwnTerminal},
	"TIOCSTI high bits": {"EPERM", func(int) error { return raw(unix.SYS_IOCTL, 1, 1<<32|unix.TIOCSTI) }},
	"MPTCP":             {"EPROTONOSUPPORT", func(int) error { return second(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)) }},
	"IPv4 source route": {"EPERM", socketOption(unix.AF_INET, unix.SOL_IP, unix.IP_OPTIONS)},
	"IPv6 source route": {"EPERM", socketOption(unix.AF_INET6, unix.SOL_IPV6, unix.IPV6_RTHDR)},
}

var errUnavailable = errors.New("unavailable")

func getpidOfI386(int) error {
	if runtime.GOARCH != "amd64" {
		return errUnavailable
	}
	code := must(unix.Mmap(-1, 0, 8, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON))
	copy(code, "\xb8\x14\x00\x00\x00\xcd\x80\xc3") // mov $20, %eax; int $0x80; ret
	closure := &code
	if result := (*(*func() int32)(unsafe.Pointer(&closure)))(); result < 0 {
		return unix.Errno(-result)
	}
	return nil
}

// ownTerminal starts a session on a new pty.
func ownTerminal() (master, terminal int, err error) {
	if master, err = unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return -1, -1, errUnavailable
	}
	check(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	signal.Ignore(unix.SIGHUP)
	must(unix.Setsid())
	terminal = must(unix.Open("/dev/pts/"+strconv.Itoa(int(must(unix.IoctlGetUint32(master, unix.TIOCGPTN)))), unix.O_RDWR, 0))
	return master, terminal, unix.IoctlSetInt(terminal, unix.TIOCSCTTY, 0)
}

func typeIntoOwnTerminal(int) error {
	_, terminal, err := ownTerminal()
	if err != nil {
		return err
	}
	return unix.IoctlSetPointerInt(terminal, unix.TIOCSTI, 'x')
}

func tryDoor(args []string) { say("door", doors[args[0]].try(number(args[1]))) }

// unlogged are the doors that Landlock shuts, and a clone3 that clone can replace.
var unlogged = []string{"ptrace", "process_vm_readv", "process_vm_writev", "clone3"}

func TestSideDoors(t *testing.T) {
	outsider := newFixture(t).outsider()
	for name, door := range doors {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `(deny network-outbound)(allow network-outbound (remote tcp "*:1"))(deny signal (target others))`)
			command := child("door", name, outsider)
			switch control := f.start(command); {
			case control.status != 0 && name == "i386", control.said["door"] == errUnavailable.Error():
				t.Skip("this machine has no such door")
			case control.said["door"] == door.refusal:
				t.Log("this machine refuses it even unconfined")
			}
			f.expect(exact, append([]string{"--log", "log"}, command...), outcomes{"door": door.refusal})
			log := string(must(os.ReadFile(f.path("log"))))
			if !slices.Contains(unlogged, name) && (!strings.Contains(log, `"stricter":true`) || strings.Contains(log, `"message":""`)) {
				t.Errorf("the log does not say that the refusal is ours, or why:\n%s", log)
			}
			f.expect(kernel, command, outcomes{"door": door.refusal})
		})
	}
}

func TestADenyOfASideDoorAloneShutsIt(t *testing.T) {
	f, chroot := newFixture(t), child("door", "chroot", "0")
	for _, mode := range []string{exact, kernel} {
		// The folder is missing, which the kernel sees before it asks for a privilege.
		f.with("(version 1)(allow default)(allow file-chroot (with report))").expect(mode, chroot, outcomes{"door": "ENOENT"})
		for _, operation := range []string{"file-chroot", "file-mount", "file-unmount", "file-mknod"} {
			f.with("(version 1)(allow default)(deny "+operation+")").expect(mode, chroot, outcomes{"door": "EPERM"})
		}
	}
}

// sendEveryWay sends to a UDP and a TCP port of the test's without connecting.
func sendEveryWay(args []string) {
	to := func(port string) unix.Sockaddr {
		return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number(port)}
	}
	try := func(key string, kind int, send func(fd int) error) {
		fd, err := unix.Socket(unix.AF_INET, kind, 0)
		if err == nil {
			err = send(fd)
		}
		say(key, err)
	}
	try("sendto", unix.SOCK_DGRAM, func(fd int) error { return unix.Sendto(fd, []byte("x"), 0, to(args[0])) })
	try("sendmsg", unix.SOCK_DGRAM, func(fd int) error { return unix.Sendmsg(fd, []byte("x"), nil, to(args[0]), 0) })
	try("fast open", unix.SOCK_STREAM, func(fd int) error { return unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, to(args[1])) })
}

func TestAddressesInMessages(t *testing.T) {
	loopback := net.IPv4(127, 0, 0, 1)
	udp, tcp := must(net.ListenUDP("udp4", &net.UDPAddr{IP: loopback})), must(net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback}))
	defer udp.Close()
	defer tcp.Close()
	_, udpPort, _ := net.SplitHostPort(udp.LocalAddr().String())
	_, tcpPort, _ := net.SplitHostPort(tcp.Addr().String())
	command := child("send", udpPort, tcpPort)
	arrives := func(within time.Duration) bool {
		check(udp.SetReadDeadline(time.Now().Add(within)))
		return second(udp.Read(make([]byte, 1))) == nil
	}

	f := newFixture(t, `(deny network-outbound)(allow network-outbound (remote tcp "*:1"))`)
	for _, mode := range []string{exact, kernel} {
		denial := "EPERM"
		if mode == kernel && must(landlock.Version()).SupportedPorts(landlock.ConnectUDP) != 0 {
			denial = "EACCES"
		}
		said := f.expect(mode, command, outcomes{"sendto": denial, "sendmsg": denial})
		refusals := []string{"ENOTSUP", "EOPNOTSUPP"}
		if mode == kernel {
			refusals = append(refusals, "EPERM") // before Linux 6.7 there is no TCP socket to send on
		}
		if !slices.Contains(refusals, said["fast open"]) || arrives(20*time.Millisecond) {
			t.Errorf("%s: something was sent: %v", mode, said)
		}
	}
	f.profile += `(allow network-outbound (remote udp "localhost:` + udpPort + `"))`
	for _, mode := range []string{exact, unconfined} {
		said := f.expect(mode, command, outcomes{"sendto": "ok", "sendmsg": "ok"})
		for range 2 {
			if !arrives(10 * time.Second) {
				t.Errorf("%s: an allowed datagram was lost", mode)
			}
		}
		t.Log(mode, said)
	}
}

func passDescriptor([]string) {
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0))
	check(unix.Sendmsg(pair[0], []byte("x"), unix.UnixRights(must(unix.Open("yes/file", unix.O_RDONLY, 0))), nil, 0))
	control := make([]byte, unix.CmsgSpace(4))
	_, _, _, _, err := unix.Recvmsg(pair[1], make([]byte, 1), control, 0)
	check(err)
	passed := must(unix.ParseUnixRights(&must(unix.ParseSocketControlMessage(control))[0]))[0]
	content := make([]byte, 3)
	must(os.NewFile(uintptr(passed), "passed").Read(content))
	say("passed", string(content))

	// A number that we have not open may be open in the broker.
	lent := 0
	for fd := range 64 {
		if second(unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)) != nil &&
			!errors.Is(unix.Sendmsg(pair[0], []byte("x"), unix.UnixRights(fd), nil, unix.MSG_DONTWAIT), unix.EBADF) {
			lent++
		}
	}
	say("lent", lent)
}

func TestOnlyTheCallersDescriptorsArePassed(t *testing.T) {
	newFixture(t, "(deny network-outbound)").expect(exact, child("pass"), outcomes{"passed": "yes", "lent": "0"})
}
