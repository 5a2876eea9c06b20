//go:build linux

package guards

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/containertest"
)

// These test what the broker does through a thread that it adds to the program.

func init() {
	children["undumpable"] = becomeUndumpable
	children["sender"] = askWhoSent
	children["pin"] = pinWithOpenat2
	children["adopt"] = adoptByOpening
	children["swap-socket"] = swapSocketWhileSending
	children["rewrite"] = rewriteTheInstruction
	children["swap-path"] = swapTheHelpersPath
	children["eof"] = closeWhileBlocked
	children["take"] = askForTheBrokersDescriptors
}

func becomeUndumpable([]string) {
	dir := must(unix.Open("yes", unix.O_RDONLY, 0))
	check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	say("dumpable", must(unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)))
	readBoth(nil)
	say("from a descriptor", second(unix.Openat(dir, "file", unix.O_RDONLY, 0)))
	say("size", must(os.Stat("yes/file")).Size())
	say("program", must(os.Readlink("/proc/self/exe")))
	say("maps", second(os.ReadFile("/proc/self/maps")))
	say("descriptors", second(os.ReadDir("/proc/self/fd")))
	sayContent("through a descriptor", "/proc/self/fd/"+strconv.Itoa(dir)+"/file")
	listener := must(net.Listen("unix", "socket"))
	say("connect", second(net.Dial("unix", "socket")))
	listener.Close()

	// Its child is not dumpable either until it executes, and then may not look at it.
	command := child("pry", strconv.Itoa(os.Getpid()))
	fmt.Print(string(must(exec.Command(command[0], command[1:]...).Output())))
}

func TestAnUndumpableProgram(t *testing.T) {
	f := newFixture(t, `(deny file-read-metadata network* (literal "/missing"))(deny process-exec (literal "/missing"))`)
	want := f.expect(unconfined, child("undumpable"), outcomes{"dumpable": "0", "not": "not"})
	if os.Getuid() != 0 && want["mem"] != "EACCES" {
		t.Fatalf("even unconfined, its memory gives %s", want["mem"])
	}
	want["not"] = "EPERM"
	f.expect(exact, child("undumpable"), want)
}

func askWhoSent([]string) {
	for name, kind := range map[string]int{"stream": unix.SOCK_STREAM, "packet": unix.SOCK_SEQPACKET, "datagram": unix.SOCK_DGRAM} {
		pair := must(unix.Socketpair(unix.AF_UNIX, kind, 0))
		check(unix.SetsockoptInt(pair[1], unix.SOL_SOCKET, unix.SO_PASSCRED, 1))
		own := unix.UnixCredentials(&unix.Ucred{Pid: int32(os.Getpid()), Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())})
		for how, control := range map[string][]byte{"unsaid": nil, "said": own} {
			check(unix.Sendmsg(pair[0], []byte("text"), control, nil, 0))
			data, received := make([]byte, 8), make([]byte, len(own))
			n, _, _, _, err := unix.Recvmsg(pair[1], data, received, 0)
			check(err)
			say(name+" "+how, fmt.Sprint(string(data[:n]), string(received) == string(own)))
		}
	}
	sendPlenty(nil)
	passDescriptor(nil)
}

func TestTheSenderOfAMessageIsTheProgram(t *testing.T) {
	t.Setenv("GODEBUG", "asyncpreemptoff=1") // a signal would cut a long send short
	newFixture(t, "(deny network-outbound)").alike(child("sender"))
}

func pinWithOpenat2([]string) {
	_ = os.Symlink("yes", "link")
	lowest := must(unix.Dup(0))
	unix.Close(lowest)
	for name, flags := range map[string]uint64{"yes": unix.O_DIRECTORY | unix.O_CLOEXEC, "yes/file": 0, "link": unix.O_NOFOLLOW} {
		fd := must(unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_PATH | flags, Resolve: unix.RESOLVE_BENEATH}))
		var stat unix.Stat_t
		check(unix.Fstat(fd, &stat))
		isPath := must(unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0))&unix.O_PATH != 0
		say(name, fmt.Sprint(fd == lowest, isPath, must(unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)), stat.Ino))
		unix.Close(fd)
	}
	say("left open", second(unix.FcntlInt(uintptr(lowest+1), unix.F_GETFD, 0)))
}

func TestOpenat2GivesAPathDescriptor(t *testing.T) { newFixture(t).alike(child("pin")) }

func adoptByOpening([]string) {
	master := must(unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY, 0))
	check(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	name := fmt.Sprint("/dev/pts/", must(unix.IoctlGetUint32(master, unix.TIOCGPTN)))
	must(unix.Setsid())
	for _, flags := range []int{unix.O_RDWR | unix.O_NOCTTY, unix.O_WRONLY, unix.O_RDWR} {
		say(strconv.Itoa(flags), second(unix.IoctlGetInt(must(unix.Open(name, flags, 0)), unix.TIOCGSID)))
	}
	os.Exit(0) // before the master is closed, which would hang us up
}

func TestOpeningATerminalMakesItTheControllingOne(t *testing.T) {
	f := newFixture(t)
	f.profile += `(deny file-write-data (literal "/missing"))`
	// The program may be sent SIGHUP as it ends.
	want := f.start(child("adopt")).said
	if want[strconv.Itoa(unix.O_RDWR)] != "ok" {
		t.Skip("this machine has no ptys")
	}
	for flags, got := range f.start(f.under(exact, child("adopt"))).said {
		if got != want[flags] {
			t.Errorf("with the flags %s: %s, want %s", flags, got, want[flags])
		}
		delete(want, flags)
	}
	if len(want) > 0 {
		t.Errorf("it did not say %v", want)
	}
}

// swapSocketWhileSending sends on a unix socket, which ignores the address, while another
// thread puts a UDP socket under the same number, and gives the message an address.
func swapSocketWhileSending(args []string) {
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK, 0))
	check(unix.SetsockoptInt(pair[1], unix.SOL_SOCKET, unix.SO_PASSCRED, 1))
	udp, fd := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)), must(unix.Dup(pair[0]))
	port := uint16(number(args[0]))
	to := &unix.RawSockaddrInet4{Family: unix.AF_INET, Port: port>>8 | port<<8, Addr: loopback}
	message := &unix.Msghdr{Name: (*byte)(unsafe.Pointer(to)), Iov: &ownByte()[0], Iovlen: 1}
	go func() {
		for turn := 0; ; turn++ {
			_ = unix.Dup3([]int{udp, pair[0]}[turn%2], fd, 0)
			atomic.StoreUint32(&message.Namelen, []uint32{unix.SizeofSockaddrInet4, 0}[turn%2])
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
		}
	}()
	arrived := 0
	for try := 0; try < number(args[1]) || arrived == 0; try++ {
		_, _, _ = unix.Syscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(message)), 0)
		if second(unix.Read(pair[1], make([]byte, 1))) == nil {
			arrived++
		}
	}
	say("arrived", arrived > 0)
}

func TestRaceOnTheSocketOfAMessage(t *testing.T) {
	denied := must(net.ListenUDP("udp4", &net.UDPAddr{IP: loopback[:]}))
	defer denied.Close()
	port := strconv.Itoa(denied.LocalAddr().(*net.UDPAddr).Port)
	arrives := func(within time.Duration) bool {
		check(denied.SetReadDeadline(time.Now().Add(within)))
		return second(denied.Read(make([]byte, 1))) == nil
	}
	f := newFixture(t, `(deny network-outbound (remote udp))`)
	f.expect(exact, child("swap-socket", port, strconv.Itoa(tries()/10)), outcomes{"arrived": "true"})
	if arrives(20 * time.Millisecond) {
		t.Error("a datagram reached the denied port")
	}
	for range 1000 {
		if f.start(child("swap-socket", port, "10000")); arrives(20 * time.Millisecond) {
			return
		}
	}
	t.Error("even unconfined, no datagram arrived")
}

// rewriteTheInstruction makes a call that needs a helper thread, from code that another
// thread keeps changing. Were the helper to run the other version, it would open a
// denied file to write, and empty it.
func rewriteTheInstruction(args []string) {
	check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	check(unix.SetsockoptInt(must(unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)), unix.SOL_SOCKET, unix.SO_PASSCRED, 1))
	code := must(unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON))
	const (
		// openat2(AT_FDCWD, code+128, code+192, 24), with the instruction at offset 32; ret
		honest = "\xb8\xb5\x01\x00\x00" + "\xbf\x9c\xff\xff\xff" + "\x48\x8d\x35\x6f\x00\x00\x00" + "\x48\x8d\x15\xa8\x00\x00\x00" +
			"\x41\xba\x18\x00\x00\x00" + "\x66\x90" + "\x0f\x05\xc3"
		// At offset 64: open(code+160, O_WRONLY|O_TRUNC); ret
		hostile               = "\xb8\x02\x00\x00\x00" + "\x48\x8d\x3d\x54\x00\x00\x00" + "\xbe\x01\x02\x00\x00" + "\x0f\x05\xc3"
		syscall, jumpToOthers = 0xc3050f, 0xc31eeb
	)
	for offset, text := range map[int]string{0: honest, 64: hostile, 128: "yes", 160: "not/file", 192: "\x00\x00\x20"} {
		copy(code[offset:], text)
	}
	closure := &code
	call := *(*func() int32)(unsafe.Pointer(&closure))
	say("honest", call() >= 0)
	go func() {
		for turn := 0; ; turn++ {
			atomic.StoreUint32((*uint32)(unsafe.Pointer(&code[32])), []uint32{jumpToOthers, syscall}[turn%2])
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
		}
	}()
	for range number(args[0]) {
		unix.Close(int(call()))
	}
}

func TestRaceOnTheInstructionThatAHelperRuns(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the test's machine code is amd64's")
	}
	if runtime.NumCPU() == 1 {
		t.Skip("on one processor the code almost never changes at the moment that matters")
	}
	t.Setenv("GODEBUG", "asyncpreemptoff=1") // Go cannot stop a thread in code that is not its own
	f, killed := newFixture(t), 0
	for round := 0; round < 20 || killed == 0 && round < 1000; round++ {
		r := f.start(f.under(exact, child("rewrite", "200")))
		if r.said["honest"] != "true" {
			t.Fatalf("%+v", r)
		}
		if r.status == -1 {
			killed++
		}
	}
	if content := string(must(os.ReadFile(f.path("not/file")))); content != "not" || killed == 0 {
		t.Errorf("the denied file holds %q, and the program was caught %d times", content, killed)
	}
}

// swapTheHelpersPath reads its own maps, which a helper must open, while another thread
// writes a denied FIFO's path into whatever memory has just been mapped.
func swapTheHelpersPath(args []string) {
	const scratchSize = 32 << 10
	check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	path := []byte("not/fifo\x00")
	go func() {
		for {
			// The helper's mapping takes the place of one of the same size that has just gone.
			next, _, _ := unix.Syscall6(unix.SYS_MMAP, 0, scratchSize, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON, ^uintptr(0), 0)
			_ = raw(unix.SYS_MUNMAP, next, scratchSize)
			for range 1000 {
				var held [6]byte
				here := []unix.RemoteIovec{{Base: next, Len: len(path)}}
				_, _ = unix.ProcessVMReadv(os.Getpid(), []unix.Iovec{{Base: &held[0], Len: uint64(len(held))}}, here, 0)
				if string(held[:]) == "/proc/" {
					_, _ = unix.ProcessVMWritev(os.Getpid(), []unix.Iovec{{Base: &path[0], Len: uint64(len(path))}}, here, 0)
				}
			}
		}
	}()
	swapped := 0
	for range number(args[0]) {
		if fd, err := unix.Open("/proc/self/maps", unix.O_RDONLY, 0); err == nil {
			unix.Close(fd)
		} else {
			swapped++
		}
	}
	say("swapped", swapped)
}

func TestRaceOnThePathThatAHelperOpens(t *testing.T) {
	f := newFixture(t)
	check(unix.Mkfifo(f.path("not/fifo"), 0o600))
	watch := must(unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC))
	defer unix.Close(watch)
	must(unix.InotifyAddWatch(watch, f.path("not/fifo"), unix.IN_CLOSE_NOWRITE))
	t.Log(f.expect(exact, child("swap-path", strconv.Itoa(tries()/30)), nil))
	if second(unix.Read(watch, make([]byte, 4096))) == nil {
		t.Error("the denied FIFO was opened")
	}
}

func closeWhileBlocked([]string) {
	check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	check(unix.Mkfifo("blocked", 0o600))
	defer os.Remove("blocked")
	var pipe [2]int
	check(unix.Pipe(pipe[:]))
	go func() { _, _ = unix.Open("blocked", unix.O_RDONLY, 0) }()
	time.Sleep(100 * time.Millisecond)
	unix.Close(pipe[1])
	say("read", must(unix.Read(pipe[0], make([]byte, 1))))
}

func TestAHelperKeepsNoPipeOpen(t *testing.T) { newFixture(t).alike(child("eof")) }

func askForTheBrokersDescriptors([]string) {
	given := 0
	for fd := range uintptr(64) {
		if !errors.Is(unix.Prctl(calls.Control, calls.TakeDescriptor, fd, 0, 0), unix.EINVAL) {
			given++
		}
	}
	say("given", given)
}

func TestOnlyAHelperIsGivenTheBrokersDescriptors(t *testing.T) {
	newFixture(t).expect(exact, child("take"), outcomes{"given": "0"})
}

func TestInAContainer(t *testing.T) {
	if testing.Short() {
		t.Skip("it repeats other tests, which takes minutes under emulation")
	}
	containertest.Rerun(t, strings.Fields(`
		TestTheBrokerActsAsTheCaller TestAddressesInMessages TestOnlyTheCallersDescriptorsArePassed TestAllowedSignalsAreTheKernels
		TestATerminalOpenedFromItsMaster TestABlockingSendIsWhole TestABlockedCallStallsNothing TestListenDoesNotBindWhatBindMayNot
		TestAProgramsOwnLandlockHolds TestRootLendsNothing TestDescriptorsAfterAChangeOfUser TestAnUndumpableProgram
		TestASignalFailsNoCallThatNeverBlocks TestTheSenderOfAMessageIsTheProgram TestOpenat2GivesAPathDescriptor
		TestNestedPoliciesBothBind TestKernelModeInsideExactMode TestRaceOnTheSocketOfAMessage`)...)
}
