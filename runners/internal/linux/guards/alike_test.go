//go:build linux

package guards

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alike runs a command whose calls are all allowed, and holds exact mode to what
// the kernel says by itself.
func (f fixture) alike(command []string) {
	f.Helper()
	want := f.expect(unconfined, command, nil)
	if len(want) == 0 {
		f.Fatal("the command said nothing")
	}
	f.expect(exact, command, want)
}

// queued is a siginfo_t as sigqueue fills it in.
func queued(signal unix.Signal, value uint32) *unix.Siginfo {
	const byQueue, valueOffset = -1, 24
	info := &unix.Siginfo{Signo: int32(signal), Code: byQueue}
	binary.NativeEndian.PutUint32(unsafe.Slice((*byte)(unsafe.Pointer(info)), unsafe.Sizeof(*info))[valueOffset:], value)
	return info
}

// signalOddly is alone in its session, so that no signal can reach another process.
func signalOddly([]string) {
	must(unix.Setsid())
	for name, id := range map[string]int{"zero": 0, "group": -os.Getpid()} {
		_, _, errno := unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(id), 0, uintptr(unsafe.Pointer(queued(0, 0))))
		say("sigqueue "+name, errno)
	}
	say("no such signal", unix.Kill(0, 1000))
	say("own limit", unix.Prlimit(os.Getpid(), unix.RLIMIT_CORE, &unix.Rlimit{}, nil))

	self := must(unix.PidfdOpen(os.Getpid(), 0))
	say("not a pidfd", unix.PidfdSendSignal(must(unix.Open("yes", unix.O_RDONLY, 0)), 0, nil, 0))
	say("directory in /proc", unix.PidfdSendSignal(must(unix.Open("/proc/self", unix.O_RDONLY, 0)), 0, nil, 0))
	say("another signal's details", unix.PidfdSendSignal(self, 0, queued(unix.SIGURG, 0), 0))

	const toThread, toProcess = 1, 2 // since Linux 6.9
	say("to the process", unix.PidfdSendSignal(self, 0, nil, toProcess))
	if thread, err := unix.PidfdOpen(unix.Gettid(), unix.O_EXCL); err == nil {
		const signal, valueOffset = unix.SIGUSR1, 44 // in struct signalfd_siginfo
		mask := unix.Sigset_t{Val: [16]uint64{1 << (signal - 1)}}
		check(unix.PthreadSigmask(unix.SIG_BLOCK, &mask, nil))
		say("to the thread", unix.PidfdSendSignal(thread, signal, queued(signal, 42), toThread))
		taken := make([]byte, 128)
		_, _ = unix.Read(must(unix.Signalfd(-1, &mask, unix.SFD_NONBLOCK)), taken)
		say("value", binary.NativeEndian.Uint32(taken[valueOffset:]))
	}
}

func TestAllowedSignalsAreTheKernels(t *testing.T) {
	newFixture(t, "(deny signal)(allow signal (target self))").alike(child("signals"))
}

func makeBadMemfds([]string) {
	// Chromium asks so whether the call exists, and aborts on an errno that it does not expect.
	say("every flag", second(unix.MemfdCreate("", -1)))
	say("unknown flag", second(unix.MemfdCreate("", 1<<20)))
	say("long name", second(unix.MemfdCreate(strings.Repeat("x", 300), 0)))
}

func TestABadMemfdGetsTheKernelsError(t *testing.T) {
	newFixture(t, `(deny process-exec (literal "/missing"))`).alike(child("memfd"))
}

func openPeer([]string) {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY, 0)
	if say("pty", err); err != nil {
		return
	}
	peer := func(key string, fd, flags int) {
		terminal, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTPEER, uintptr(flags|unix.O_NOCTTY))
		if errno != 0 {
			say(key, errno)
			return
		}
		say(key, fmt.Sprint(must(unix.FcntlInt(terminal, unix.F_GETFL, 0))&unix.O_ACCMODE, must(unix.FcntlInt(terminal, unix.F_GETFD, 0))))
	}
	peer("locked", master, unix.O_RDONLY)
	check(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	peer("read", master, unix.O_RDONLY)
	peer("write", master, unix.O_WRONLY|unix.O_CLOEXEC)
	peer("both", master, unix.O_RDWR)
	if terminal, err := unix.Open(fmt.Sprint("/dev/pts/", must(unix.IoctlGetUint32(master, unix.TIOCGPTN))), unix.O_NOCTTY, 0); err == nil {
		peer("terminal", terminal, unix.O_RDWR)
	}
	peer("file", must(unix.Open("yes/file", unix.O_RDONLY, 0)), unix.O_RDWR)
}

func TestATerminalOpenedFromItsMaster(t *testing.T) {
	f := newFixture(t)
	if f.expect(unconfined, child("peer"), nil)["pty"] != "ok" {
		t.Skip("this machine has no ptys")
	}
	f.alike(child("peer"))
	f.profile = `(version 1)(allow default)(deny file-read-data (subpath "/dev/pts"))`
	f.expect(exact, child("peer"), outcomes{"read": "EPERM", "both": "EPERM", "write": "1 1"})
	f.profile = `(version 1)(allow default)(deny file-write-data (subpath "/dev/pts"))`
	f.expect(exact, child("peer"), outcomes{"read": "0 0", "both": "EPERM", "write": "EPERM"})
}

func askOfDescriptor([]string) {
	say("read", unix.Access("/proc/self/fd/0", unix.R_OK))
	say("write", unix.Access("/proc/self/fd/0", unix.W_OK))
}

func TestAccessAgreesWithOpenOnADescriptor(t *testing.T) {
	f := newFixture(t)
	cmd := f.command(f.under(exact, child("access")))
	denied := must(os.Open(f.path("not/file")))
	defer denied.Close()
	cmd.Stdin = denied
	if said := string(must(cmd.Output())); said != "read=ok\nwrite=EPERM\n" {
		t.Errorf("a descriptor that is open to read gives\n%s", said)
	}
}

// useOwnDescriptors is not dumpable, as a process that has changed its user, so
// its directory in /proc is root's.
func useOwnDescriptors([]string) {
	fd := strconv.Itoa(must(unix.Open("yes/file", unix.O_RDONLY, 0)))
	check(syscall.Setuid(54321))
	for key, dir := range map[string]string{"self": "self", "thread": "thread-self", "pid": strconv.Itoa(os.Getpid())} {
		sayContent(key, "/proc/"+dir+"/fd/"+fd)
		say(key+" link", second(os.Readlink("/proc/"+dir+"/fd/"+fd)))
		say(key+" list", second(os.ReadDir("/proc/"+dir+"/fd")))
		say(key+" environ", second(os.Open("/proc/"+dir+"/environ")))
	}
}

func TestDescriptorsAfterAChangeOfUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can change its user")
	}
	newFixture(t, `(deny file-read-metadata (literal "/missing"))`).alike(child("descriptors"))
}

var sharedDirs = map[string]uint32{"all": 0o1777, "group": 0o1775, "plain": 0o777}

func usePlanted([]string) {
	for _, dir := range slices.Sorted(maps.Keys(sharedDirs)) {
		for _, name := range []string{"link/file", "link", "link/", "link/."} {
			say(dir+"/"+name, second(unix.Open(dir+"/"+name, unix.O_RDONLY, 0)))
		}
		for _, name := range []string{"file", "fifo", "socket"} {
			say(dir+"/"+name, second(unix.Open(dir+"/"+name, unix.O_RDWR|unix.O_CREAT, 0)))
		}
	}
}

// What the kernel refuses here depends on the fs.protected_* settings.
func TestAnotherUsersFilesInAStickyDirectory(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make another user's files")
	}
	f := newFixture(t)
	for dir, mode := range sharedDirs {
		check(errors.Join(os.Mkdir(f.path(dir), 0), unix.Chmod(f.path(dir), mode), os.Symlink("../yes", f.path(dir+"/link"))))
		for name, kind := range map[string]uint32{"file": unix.S_IFREG, "fifo": unix.S_IFIFO, "socket": unix.S_IFSOCK} {
			check(unix.Mknod(f.path(dir+"/"+name), kind|0o666, 0))
		}
		for _, name := range []string{"link", "file", "fifo", "socket"} {
			check(os.Lchown(f.path(dir+"/"+name), 54321, 54321))
		}
	}
	f.alike(child("planted"))
}

// sendPlenty sends more at once than the broker copies at once.
func sendPlenty([]string) {
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
	parts := [][]byte{bytes.Repeat([]byte("abc"), 3<<20), nil, bytes.Repeat([]byte("defgh"), 2<<20)}
	rights := unix.UnixRights(must(unix.Open("yes/file", unix.O_RDONLY, 0)))
	go func() {
		say("sent", must(unix.SendmsgBuffers(pair[0], parts, rights, nil, 0)))
		unix.Close(pair[0])
	}()
	var received []byte
	passed := 0
	for data, control := make([]byte, 1<<20), make([]byte, 64); ; {
		n, controlSize, _, _, err := unix.Recvmsg(pair[1], data, control, 0)
		if check(err); n == 0 {
			break
		}
		received, passed = append(received, data[:n]...), passed+controlSize/len(rights)
	}
	say("intact", bytes.Equal(received, slices.Concat(parts...)))
	say("descriptors", passed)
}

func TestABlockingSendIsWhole(t *testing.T) {
	t.Setenv("GODEBUG", "asyncpreemptoff=1") // a signal would cut the call short
	newFixture(t, "(deny network-outbound)").alike(child("plenty"))
}
