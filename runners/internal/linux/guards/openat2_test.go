//go:build linux

package guards

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func init() {
	children["resolve"] = resolveEveryWay
	children["open_how"] = passOpenHow
	children["openat2"] = openByOpenat2
	children["openat2 race"] = raceOpenHow
	children["dot-dot race"] = raceDotDot
	children["chroot"] = openInChroot
}

const resolveCached = 0x20

// openat2 tries again on EAGAIN, which a rename anywhere on the machine can cause.
func openat2(dir int, path string, flags, resolve uint64) (int, error) {
	how := unix.OpenHow{Flags: flags, Resolve: resolve}
	if flags&unix.O_CREAT != 0 {
		how.Mode = 0o600
	}
	for {
		if fd, err := unix.Openat2(dir, path, &how); !errors.Is(err, unix.EAGAIN) {
			return fd, err
		}
	}
}

// sayOpened tells which file was opened, by its path from the working directory.
func sayOpened(key string, fd int, err error) {
	if err != nil {
		say(key, err)
		return
	}
	defer unix.Close(fd)
	path := must(os.Readlink(fmt.Sprint("/proc/self/fd/", fd)))
	say(key, strings.NewReplacer(must(unix.Getwd()), ".", fmt.Sprint("/proc/", os.Getpid()), "/proc/self").Replace(path))
}

func plantLinks(f fixture) {
	check(os.MkdirAll(f.path("yes/a/b"), 0o755))
	for name, text := range map[string]string{
		"near": "file", "down": "a/b", "a/b/up": "../..", "out": "../own/file", "root": "/", "rooted": "/file", "whole": f.path("yes/file"),
		"loop": "loop", "dangling": "a/new", "proc": "/proc/self/cwd",
	} {
		check(os.Symlink(text, f.path("yes/"+name)))
	}
}

func resolveEveryWay([]string) {
	yes, proc := must(unix.Open("yes", unix.O_PATH, 0)), must(unix.Open("/proc", unix.O_PATH, 0))
	check(unix.Dup3(must(unix.Open("yes/file", unix.O_RDONLY, 0)), 99, 0))
	for name, start := range map[string]struct {
		dir   int
		paths string
	}{
		"yes": {yes, `file . .. ../yes/file a/../file a/../../own/file near near/ down down/.. down/../../.. down/up/file down/up/..
			out root rooted a/../rooted whole a/../whole root/file loop proc missing down/missing file/x`},
		"proc":   {proc, `self/status self/cwd self/cwd/yes self/fd/99 self/root self/.. .. self/../..`},
		"cwd":    {unix.AT_FDCWD, `/ /yes/near /.. /proc/self/fd/99 yes/down/up/near`},
		"file":   {99, `x / .`},
		"closed": {98, `x /`},
	} {
		for path := range strings.FieldsSeq(start.paths) {
			for resolve := range uint64(resolveCached) { // every combination of the other flags
				for _, flags := range []uint64{unix.O_RDONLY, unix.O_NOFOLLOW} {
					fd, err := openat2(start.dir, path, flags, resolve)
					sayOpened(fmt.Sprintf("%s %s %#x %#x", name, path, resolve, flags), fd, err)
				}
			}
		}
	}
	for _, path := range []string{"dangling", "down/made", "../own/made", "down/up/../made", "made/"} {
		for _, resolve := range []uint64{unix.RESOLVE_NO_SYMLINKS, unix.RESOLVE_BENEATH, unix.RESOLVE_IN_ROOT, 0} {
			fd, err := openat2(yes, path, unix.O_CREAT|unix.O_WRONLY, resolve)
			sayOpened(fmt.Sprintf("create %s %#x", path, resolve), fd, err)
		}
	}
}

func TestOpenat2ResolvesAsTheKernelDoes(t *testing.T) {
	said := alikeInEveryMode(t, plantLinks, child("resolve"))
	if said["create down/up/../made 0x10"] != "./yes/made" || said["create down/up/../made 0x8"] != "EXDEV" {
		t.Errorf("unconfined: %v", said)
	}
}

func passOpenHow([]string) {
	path, cwd := must(unix.BytePtrFromString("yes/file")), unix.AT_FDCWD
	try := func(key string, size uintptr, words ...uint64) {
		how := slices.Concat(words, make([]uint64, 1<<14))
		// RESOLVE_CACHED gives EAGAIN if anything is mounted meanwhile.
		errno := unix.EAGAIN
		for again := 0; errno == unix.EAGAIN && again < 20; again++ {
			_, _, errno = unix.Syscall6(unix.SYS_OPENAT2, uintptr(cwd), uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(&how[0])), size, 0, 0)
		}
		say(key, int(errno))
	}
	for _, size := range []uintptr{0, 23, 24, 32, 4096, 1<<16 + 1} {
		try(fmt.Sprint("size ", size), size)
	}
	try("more that is not zero", 4096, append(make([]uint64, 100), 1)...)
	try("unknown flag", 24, 1<<62)
	try("mode without creating", 24, 0, 0o600)
	try("unknown mode", 24, unix.O_CREAT, 1<<20)
	try("unknown resolve flag", 24, 0, 0, 1<<40)
	try("both scopes", 24, 0, 0, unix.RESOLVE_BENEATH|unix.RESOLVE_IN_ROOT)
	try("O_PATH to write", 24, unix.O_PATH|unix.O_RDWR)
	try("cached", 24, 0, 0, resolveCached)
	try("cached truncation", 24, unix.O_WRONLY|unix.O_TRUNC, 0, resolveCached)
	say("no structure", raw(unix.SYS_OPENAT2, 0, 0, 0, 24))
}

func TestOpenat2ChecksItsArguments(t *testing.T) { alikeInEveryMode(t, nil, child("open_how")) }

func openByOpenat2([]string) {
	for _, dir := range []string{"yes", "not"} {
		say("read "+dir, second(openat2(unix.AT_FDCWD, dir+"/file", unix.O_RDONLY, 0)))
		say("write "+dir, second(openat2(unix.AT_FDCWD, dir+"/file", unix.O_WRONLY, unix.RESOLVE_BENEATH)))
		say("create "+dir, second(openat2(unix.AT_FDCWD, "/"+dir+"/new", unix.O_WRONLY|unix.O_CREAT, unix.RESOLVE_IN_ROOT)))
	}
	say("O_PATH", second(openat2(unix.AT_FDCWD, "not/file", unix.O_PATH, 0)))
	say("set-id", second(unix.Openat2(unix.AT_FDCWD, "yes/set-id", &unix.OpenHow{Flags: unix.O_CREAT, Mode: 0o4755})))
	say("false /dev/null", second(openat2(unix.AT_FDCWD, "/dev/null", unix.O_WRONLY, unix.RESOLVE_IN_ROOT)))
}

func TestOpenat2IsJudged(t *testing.T) {
	f, command := newFixture(t), child("openat2")
	// A pledged program may always write to /dev/null, but this is not it.
	check(errors.Join(os.Mkdir(f.path("dev"), 0o755), os.Symlink("/not/file", f.path("dev/null"))))
	refusing := func(errno string) outcomes {
		return outcomes{
			"read yes": "ok", "write yes": "ok", "create yes": "ok", "set-id": "EPERM",
			"read not": errno, "write not": errno, "create not": errno, "false /dev/null": errno,
		}
	}
	f.expect(exact, command, refusing("EPERM"))
	f.expect(unconfined, f.pledged(filePromises, command, "rwc:yes"), refusing("ENOENT"))
	f.expect(unconfined, f.pledged(filePromises, command, "w:not"), outcomes{"O_PATH": "EACCES"})
	// Under "error", a broken promise is ENOSYS.
	f.expect(unconfined, f.pledged(goPromises, command), outcomes{"read yes": "ok", "write yes": "ENOSYS", "false /dev/null": "ENOSYS"})
	f.expect(unconfined, f.pledged(goPromises+" wpath", command), outcomes{"write yes": "ok", "create yes": "ENOSYS"})
	f.expect(kernel, command, outcomes{"read yes": "ENOSYS", "read not": "ENOSYS"})
}

// openInChroot asks for a file that is outside its root, and then for one that its user may not read.
func openInChroot([]string) {
	outside := must(unix.Getwd()) + "/not/file"
	check(syscall.Seteuid(54321))
	say("as another user", second(openat2(unix.AT_FDCWD, "/proc/self/cwd/own/file", unix.O_WRONLY, 0)))
	check(syscall.Seteuid(0))
	check(unix.Chroot("yes"))
	say("outside", second(openat2(unix.AT_FDCWD, outside, unix.O_RDONLY, 0)))
}

func TestOpenat2LendsNothingWhereTheDoorsAreOpen(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can change its user and its root")
	}
	f := newFixture(t)
	f.profile = "(version 1)(allow default)"
	f.expect(exact, child("chroot"), outcomes{"as another user": "EACCES", "outside": "ENOSYS"})
}

// raceOpenHow opens a file while another thread rewrites the path and the flags. All
// that it may do is read yes/file.
func raceOpenHow(args []string) {
	word := func(text string) uint32 { return *(*uint32)(unsafe.Pointer(&[]byte(text)[0])) }
	path, dirs := [3]uint32{word("yes/"), word("file")}, [2]uint32{word("yes/"), word("not/")}
	var how unix.OpenHow
	go func() {
		for turn := 0; ; turn++ {
			atomic.StoreUint64(&how.Flags, uint64(turn%2*unix.O_RDWR))
			atomic.StoreUint32(&path[0], dirs[turn/2%2])
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
		}
	}()
	tries, cwd := number(args[0]), unix.AT_FDCWD
	var allowed, refused, breached int
	for try := 0; try < tries || allowed < tries/100 || refused+breached == 0; try++ {
		fd, _, errno := unix.Syscall6(unix.SYS_OPENAT2, uintptr(cwd), uintptr(unsafe.Pointer(&path)), uintptr(unsafe.Pointer(&how)), unix.SizeofOpenHow, 0, 0)
		if errno != 0 {
			refused++
			continue
		}
		content := make([]byte, 3)
		must(unix.Read(int(fd), content))
		if string(content) != "yes" || must(unix.FcntlInt(fd, unix.F_GETFL, 0))&unix.O_ACCMODE != unix.O_RDONLY {
			breached++
		} else {
			allowed++
		}
		unix.Close(int(fd))
	}
	say("breached", breached > 0)
}

func racingTries() string {
	if testing.Short() {
		return "300"
	}
	return strconv.Itoa(*raceTries)
}

func TestRacesOnOpenHow(t *testing.T) {
	f := newFixture(t, `(deny file-write-data (regex #"/yes/file$"))`)
	command, held := child("openat2 race", racingTries()), outcomes{"breached": "false"}
	f.expect(unconfined, child("openat2 race", "300"), outcomes{"breached": "true"})
	f.expect(exact, command, held)
	// Here only the promises forbid writing.
	f.expect(unconfined, f.pledged(goPromises, command, "rw:yes"), held)
}

// raceDotDot goes down into a directory and up again, while that is moved to own/ and back.
func raceDotDot(args []string) {
	yes := must(unix.Open("yes", unix.O_PATH, 0))
	check(os.MkdirAll("yes/a", 0o755))
	// The link makes the broker walk the path, and the dots give the rename time.
	_ = os.Symlink("a", "yes/link")
	path := slices.Concat([]string{"link"}, slices.Repeat([]string{"."}, 20), []string{"..", "file"})
	go func() {
		for {
			_, _ = unix.Rename("yes/a", "own/a"), unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil)
			_, _ = unix.Rename("own/a", "yes/a"), unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil)
		}
	}()
	seen := map[string]bool{}
	for try := 0; try < number(args[1]) || !seen["yes"] || !seen["own"] && !seen["caught"]; try++ {
		fd, err := unix.Openat2(yes, strings.Join(path, "/"), &unix.OpenHow{Resolve: uint64(number(args[0]))})
		if err != nil {
			seen["caught"] = seen["caught"] || errors.Is(err, unix.EAGAIN)
			continue
		}
		content := make([]byte, 3)
		must(unix.Read(fd, content))
		seen[string(content)] = true
		unix.Close(fd)
	}
	say("escaped", seen["own"])
}

func TestRacesOnDotDot(t *testing.T) {
	for resolve, escapes := range map[int]string{0: "true", unix.RESOLVE_BENEATH: "false", unix.RESOLVE_IN_ROOT: "false"} {
		f := newFixture(t)
		f.profile = `(version 1)(allow default)(deny file-read-data (regex #"/never$"))` // which leaves renames untrapped
		f.expect(exact, child("dot-dot race", strconv.Itoa(resolve), racingTries()), outcomes{"escaped": escapes})
	}
}
