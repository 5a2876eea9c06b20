//go:build linux

package guards

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func init() {
	children["unnamed"] = useUnnamedFiles
	children["set-id"] = keepSetID
	children["set-id race"] = raceSetID
	children["file size"] = exceedFileSize
	children["no descriptors"] = runOutOfDescriptors
	children["bad arguments"] = passBadArguments
}

const (
	// trapEverything has the broker make every call that names a file, and refuses none here.
	trapEverything = `(version 1)(allow default)(deny file* (regex #"/never$"))`
	// goPromises are what this binary needs in order to start.
	goPromises   = "stdio rpath proc prot_exec error"
	filePromises = goPromises + " wpath cpath dpath fattr"
)

func (f fixture) launcher(options ...string) []string {
	return append([]string{filepath.Join(testenv.Bin(f), "sandwitness-exec")}, options...)
}

// pledged runs a command with promises, and with only the given paths unveiled.
func (f fixture) pledged(promises string, command []string, unveiled ...string) []string {
	options := []string{"--promises", promises}
	for _, path := range unveiled {
		options = append(options, "--unveil", path)
	}
	return slices.Concat(f.launcher(options...), command)
}

// alikeInEveryMode runs a command whose calls are all allowed, each time in a new fixture
// that prepare may add to. Every use of the broker must say what the kernel says by itself.
func alikeInEveryMode(t *testing.T, prepare func(fixture), command []string) outcomes {
	t.Helper()
	fresh := func(t *testing.T) fixture {
		f := newFixture(t)
		if prepare != nil {
			prepare(f)
		}
		return f
	}
	want := fresh(t).expect(unconfined, command, nil)
	if len(want) == 0 {
		t.Fatal("the command said nothing")
	}
	const allowAll = "(version 1)(allow default)"
	for name, launcher := range map[string]func(fixture) []string{
		"allow default": func(f fixture) []string { return f.launcher("-p", allowAll) },
		"one denial":    func(f fixture) []string { return f.launcher("-p", f.profile) },
		"all trapped":   func(f fixture) []string { return f.launcher("-p", trapEverything) },
		"pledge":        func(f fixture) []string { return f.pledged(filePromises, nil, "rwxc:/", ":"+f.path("not")) },
		"learning":      func(f fixture) []string { return f.launcher("-p", allowAll, "--record", os.DevNull) },
	} {
		t.Run(name, func(t *testing.T) {
			f := fresh(t)
			f.expect(unconfined, slices.Concat(launcher(f), command), want)
		})
	}
	return want
}

func modeOf(path string) string {
	var stat unix.Stat_t
	check(unix.Stat(path, &stat))
	return fmt.Sprintf("%o", stat.Mode&0o7777)
}

// useUnnamedFiles makes a file in the first directory, and links it into the second.
func useUnnamedFiles(args []string) {
	unix.Umask(0o027)
	say("read only", second(unix.Open(args[0], unix.O_TMPFILE, 0o666)))
	say("in a file", second(unix.Open(args[0]+"/file", unix.O_TMPFILE|unix.O_RDWR, 0o666)))
	fd, err := unix.Open(args[0], unix.O_TMPFILE|unix.O_RDWR, 0o666)
	if say("made", err); err != nil {
		return
	}
	must(unix.Write(fd, []byte("new")))
	byProc := fmt.Sprint("/proc/self/fd/", fd)
	say("mode", modeOf(byProc))
	say("chmod", unix.Fchmod(fd, 0o600))
	say("by /proc", unix.Linkat(unix.AT_FDCWD, byProc, unix.AT_FDCWD, args[1]+"/first", unix.AT_SYMLINK_FOLLOW))
	sayContent("content", args[1]+"/first")
	// Before Linux 6.10 this takes a privilege, which the broker does not ask for.
	if err := unix.Linkat(fd, "", unix.AT_FDCWD, args[1]+"/second", unix.AT_EMPTY_PATH); !errors.Is(err, unix.ENOENT) {
		say("by descriptor", err)
	}
	exclusive := must(unix.Open(args[0], unix.O_TMPFILE|unix.O_WRONLY|unix.O_EXCL, 0o666))
	say("never linked", unix.Linkat(exclusive, "", unix.AT_FDCWD, args[1]+"/third", unix.AT_EMPTY_PATH))
}

func TestUnnamedFiles(t *testing.T) {
	if said := alikeInEveryMode(t, nil, child("unnamed", "yes", "own")); said["content"] != "new" {
		t.Fatalf("unconfined: %v", said)
	}
	f := newFixture(t)
	f.expect(exact, child("unnamed", "not", "own"), outcomes{"made": "EPERM"})
	f.expect(exact, child("unnamed", "yes", "not"), outcomes{"made": "ok", "by /proc": "EPERM", "by descriptor": "EPERM"})
	f.expect(unconfined, f.pledged(filePromises, child("unnamed", "not", "own"), "rwc:own", "r:/proc"), outcomes{"made": "ENOENT"})
	f.expect(unconfined, f.pledged(filePromises, child("unnamed", "yes", "own"), "rw:yes", "r:/proc"), outcomes{"made": "EACCES"})
	f.expect(unconfined, f.pledged(goPromises+" wpath", child("unnamed", "yes", "own")), outcomes{"made": "ENOSYS"})
	f.profile += fmt.Sprintf("(deny file-link (subpath %q))", f.path("yes"))
	f.expect(exact, child("unnamed", "yes", "own"), outcomes{"made": "ok", "by /proc": "EPERM", "by descriptor": "EPERM"})
}

// keepSetID starts with the bits that TestSetIDBitsThatAFileHas gave its files.
func keepSetID([]string) {
	chmod := func(key, path string, mode uint32) {
		say(key, unix.Chmod(path, mode))
		say(key+" mode", modeOf(path))
	}
	chmod("keep on directory", "yes", 0o2750)
	chmod("keep on file", "yes/file", 0o4751)
	chmod("keep with a list", "own/file", 0o2715)
	list := make([]byte, 64)
	size, _ := unix.Getxattr("own/file", "system.posix_acl_access", list)
	say("list", fmt.Sprintf("%x", list[:max(size, 0)]))
	chmod("add to directory", "own", 0o2755)
	chmod("add to file", "yes/file", 0o6751)
	chmod("drop", "yes/file", 0o751)
	chmod("put back", "yes/file", 0o4751)
}

// listWithUser is an access control list in which user 1 may read.
const listWithUser = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\x01\x00\x00\x00" +
	"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x04\x00\xff\xff\xff\xff" + "\x20\x00\x04\x00\xff\xff\xff\xff"

func newSetIDFixture(t *testing.T) fixture {
	f := newFixture(t)
	if err := unix.Setxattr(f.path("own/file"), "system.posix_acl_access", []byte(listWithUser), 0); err != nil {
		t.Skip("this file system has no access control lists:", err)
	}
	for name, mode := range map[string]uint32{"yes": 0o2555, "yes/file": 0o4555, "own/file": 0o2644} {
		check(unix.Chmod(f.path(name), mode))
	}
	t.Cleanup(func() { check(unix.Chmod(f.path("yes"), 0o755)) })
	return f
}

func TestSetIDBitsThatAFileHas(t *testing.T) {
	want := newSetIDFixture(t).expect(unconfined, child("set-id"), outcomes{"put back mode": "4751"})
	for key, mode := range map[string]string{"add to directory": "755", "add to file": "4751", "put back": "751"} {
		want[key], want[key+" mode"] = "EPERM", mode
	}
	for _, profile := range []string{"(version 1)(allow default)", trapEverything} {
		f := newSetIDFixture(t)
		f.profile = profile
		f.expect(exact, child("set-id"), want)
	}
	f := newSetIDFixture(t)
	f.expect(unconfined, f.pledged(filePromises, child("set-id")), want)
	f = newSetIDFixture(t)
	f.profile = f.denying("yes")
	f.expect(exact, child("set-id"), outcomes{"keep on directory": "EPERM", "keep on file": "EPERM", "keep with a list": "ok"})
}

// raceSetID keeps each file's set-uid bit by chmod while another thread has the kernel clear it.
func raceSetID([]string) {
	survivors := 0
	for i, path := range must(filepath.Glob("own/set-id*")) {
		cleared := make(chan error)
		go func() {
			_ = unix.Nanosleep(&unix.Timespec{Nsec: int64(i%200) * 1000}, nil)
			cleared <- unix.Chown(path, os.Getuid(), -1)
		}()
		for waiting := true; waiting; {
			_ = unix.Chmod(path, 0o4755)
			select {
			case err := <-cleared:
				check(err)
				waiting = false
			default:
			}
		}
		if modeOf(path) != "755" {
			survivors++
		}
	}
	say("survived", survivors > 0)
}

func TestAClearedSetIDBitCannotBeRacedBack(t *testing.T) {
	f := newSetIDFixture(t)
	f.profile = "(version 1)(allow default)(deny file-write-setugid (with no-log))"
	for i := range 500 {
		path := f.path(fmt.Sprint("own/set-id", i))
		check(errors.Join(os.WriteFile(path, nil, 0o600), unix.Chmod(path, 0o4755)))
	}
	f.expect(exact, child("set-id race"), outcomes{"survived": "false"})
}

func exceedFileSize(args []string) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGXFSZ)
	var limit unix.Rlimit
	check(unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	check(unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: limit.Max, Max: limit.Max}))
	say("raised", unix.Truncate("yes/file", 1<<20))
	check(unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: limit.Max}))
	say("shrink", unix.Truncate("yes/file", 200))
	say("at the limit", unix.Truncate("own/file", 100))
	say("directory", unix.Truncate("own", 1<<20))
	err := unix.Truncate("own/file", 101)
	if say("over", err); errors.Is(err, unix.EFBIG) {
		say("signal", <-signals)
	}
	// With two users, a process's limits cannot be had from prlimit.
	if os.Getuid() == 0 && len(args) > 0 {
		check(errors.Join(unix.Chmod(".", 0o755), unix.Chmod("own/file", 0o666), syscall.Seteuid(54321)))
		say("over as another user", unix.Truncate("own/file", 101))
		say("under as another user", errors.Join(unix.Truncate("own/file", 0), unix.Truncate("own/file", 100)))
	}
}

func TestTheCallersFileSizeLimit(t *testing.T) {
	want := alikeInEveryMode(t, nil, child("file size"))
	if want["over"] != "EFBIG" || want["raised"] != "ok" {
		t.Fatalf("unconfined: %v", want)
	}
	f := newFixture(t)
	lowered := []string{"/bin/sh", "-c", `ulimit -S -f 8 && exec "$@"`, "sh"}
	f.expect(unconfined, slices.Concat(lowered, f.under(exact, child("file size"))), want)
	twoUsers := child("file size", "as two users")
	newFixture(t).expect(exact, twoUsers, newFixture(t).expect(unconfined, twoUsers, nil))
	f.profile = f.denying("own")
	f.expect(exact, child("file size"), outcomes{"at the limit": "EPERM", "over": "EPERM"})
}

func runOutOfDescriptors([]string) {
	sayContent("before", "yes/file") // which has Go make the descriptors that it needs
	check(syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 32, Max: 32}))
	for second(unix.Dup(0)) == nil {
	}
	say("truncate", second(unix.Open("yes/file", unix.O_WRONLY|unix.O_TRUNC, 0)))
	say("create", second(unix.Open("yes/new", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)))
	unix.Close(20)
	sayContent("after", "yes/file")
	say("create with one left", second(unix.Open("yes/new", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)))
}

func TestAnOpenWithNoDescriptorLeftChangesNothing(t *testing.T) {
	if said := alikeInEveryMode(t, nil, child("no descriptors")); said["truncate"] != "EMFILE" || said["after"] != "yes" {
		t.Errorf("unconfined: %v", said)
	}
}

func passBadArguments([]string) {
	const cwd, unknownFlag = unix.AT_FDCWD, 1 << 29
	long := strings.Repeat("x", 5000)
	omit := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_OMIT}}
	file, inotify := must(unix.Open("yes/file", unix.O_RDONLY, 0)), must(unix.InotifyInit1(0))
	for _, path := range []string{"missing", "missing/x", "yes", "yes/", "yes/file", "yes/file/", "yes/.", ""} {
		for name, err := range map[string]error{
			"create directory": second(unix.Open(path, unix.O_CREAT|unix.O_DIRECTORY, 0o600)),
			"half of tmpfile":  second(unix.Open(path, unix.O_TMPFILE&^unix.O_DIRECTORY|unix.O_RDWR, 0o600)),
			"stat":             unix.Fstatat(cwd, path, &unix.Stat_t{}, unknownFlag),
			"statx":            unix.Statx(cwd, path, 0, unix.STATX__RESERVED, &unix.Statx_t{}),
			"access":           unix.Faccessat2(cwd, path, 8, 0),
			"unlink":           unix.Unlinkat(cwd, path, unknownFlag),
			"rename flags":     unix.Renameat2(cwd, path, cwd, "own/file", unix.RENAME_EXCHANGE|unix.RENAME_NOREPLACE),
			"rename away":      unix.Rename(path, "/proc/x"),
			"mknod type":       unix.Mknod(path, unix.S_IFMT, 0),
			"mknod directory":  unix.Mknod(path, unix.S_IFDIR, 0),
			"empty link":       unix.Symlink("", path),
			"negative length":  unix.Truncate(path, -1),
			"no times":         unix.UtimesNanoAt(cwd, path, omit, unknownFlag),
			"no events":        second(unix.InotifyAddWatch(inotify, path, 0)),
		} {
			say(name+" "+path, err)
		}
	}
	for _, name := range []string{"", long[:256], long} {
		say(fmt.Sprint("getxattr ", len(name)), second(unix.Getxattr("yes/file", name, nil)))
		say(fmt.Sprint("setxattr ", len(name)), unix.Setxattr("yes/file", name, make([]byte, 1<<17), 0))
		say(fmt.Sprint("removexattr ", len(name)), unix.Removexattr("yes/file", name))
	}
	say("xattr flags", unix.Setxattr("yes/file", "user.x", make([]byte, 1<<17), 8))
	here := cwd
	say("times of no path", raw(unix.SYS_UTIMENSAT, uintptr(here)))
	say("times of a descriptor", raw(unix.SYS_UTIMENSAT, uintptr(file), 0, 0, unix.AT_SYMLINK_NOFOLLOW))
	_, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, 999, 0, uintptr(unsafe.Pointer(&omit[0])), 0, 0, 0)
	say("no times of no descriptor", errno)
	say("remove the root", unix.Rmdir("/"))
	say("make the root", unix.Mkdir("//", 0o700))
}

func TestBadArgumentsGetTheKernelsErrors(t *testing.T) {
	want := newFixture(t).expect(unconfined, child("bad arguments"), outcomes{"remove the root": "EBUSY"})
	f := newFixture(t)
	f.profile = trapEverything
	f.expect(exact, child("bad arguments"), want)
}
