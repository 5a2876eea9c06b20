package differential

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	childFlag = "-make-calls-in"
	// held is a descriptor that the child keeps, at first on the top of its tree.
	held = 3
	// top stands for the top of a tree in paths, so that one call suits both twins.
	top       = "@"
	attribute = "user.test"
)

// A name is a path, which if relative starts at held or at the working directory.
type name struct {
	Path     string
	FromHeld bool
}

type call struct {
	Kind     string
	From, To name
	Flags    int
	Mode     uint32
	// Resolve holds the RESOLVE_ flags of openat2.
	Resolve uint64
}

type result struct {
	Errno  unix.Errno
	Output string
}

func (r result) String() string { return fmt.Sprintf("{%s %q}", unix.ErrnoName(r.Errno), r.Output) }

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == childFlag {
		serve(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

// serve sends its pid, and then makes each call that it is sent.
func serve(root string) {
	unix.Umask(0o027)
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for err := out.Encode(os.Getpid()); err == nil; {
		var c call
		if in.Decode(&c) != nil {
			return
		}
		var r result
		if output, failure := c.perform(root); !errors.As(failure, &r.Errno) {
			r.Output = strings.ReplaceAll(output, root, top)
		}
		err = out.Encode(r)
	}
}

func (n name) in(root string) (dir int, path string) {
	if path = strings.Replace(n.Path, top, root, 1); n.FromHeld {
		return held, path
	}
	return unix.AT_FDCWD, path
}

func (c call) perform(root string) (string, error) {
	dir, path := c.From.in(root)
	toDir, to := c.To.in(root)
	buffer := make([]byte, 512)
	var n int
	var err error
	switch c.Kind {
	case "open", "hold", "openat2":
		return c.open(dir, path)
	case "tmpfile":
		return c.linkUnnamed(dir, path, toDir, to)
	case "stat":
		var stat unix.Stat_t
		err = unix.Fstatat(dir, path, &stat, c.Flags)
		return fmt.Sprint(stat.Mode, stat.Nlink), err
	case "statx":
		var stat unix.Statx_t
		err = unix.Statx(dir, path, c.Flags, unix.STATX_BASIC_STATS, &stat)
		return fmt.Sprint(stat.Mode, stat.Nlink), err
	case "access":
		err = unix.Faccessat2(dir, path, c.Mode, c.Flags)
	case "readlink":
		n, err = unix.Readlinkat(dir, path, buffer)
	case "chdir":
		err = unix.Chdir(path)
	case "mkdir":
		err = unix.Mkdirat(dir, path, c.Mode)
	case "mkfifo":
		err = unix.Mknodat(dir, path, unix.S_IFIFO|c.Mode, 0)
	case "symlink":
		err = unix.Symlinkat(to, dir, path)
	case "unlink":
		err = unix.Unlinkat(dir, path, c.Flags)
	case "rename":
		err = unix.Renameat2(dir, path, toDir, to, uint(c.Flags))
	case "link":
		err = unix.Linkat(dir, path, toDir, to, c.Flags)
	case "chmod":
		err = unix.Fchmodat(dir, path, c.Mode, 0)
	case "fchmod":
		err = unix.Fchmod(held, c.Mode)
	case "chown":
		err = unix.Fchownat(dir, path, os.Getuid(), -1, c.Flags)
	case "times":
		err = unix.UtimesNanoAt(dir, path, []unix.Timespec{{Sec: 1}, {Sec: int64(c.Mode)}}, c.Flags)
	case "truncate":
		err = unix.Truncate(path, int64(c.Mode%8))
	case "getxattr":
		n, err = unix.Getxattr(path, attribute, buffer)
	case "setxattr":
		err = unix.Setxattr(path, attribute, fmt.Append(nil, c.Mode), 0)
	case "fsetxattr":
		err = unix.Fsetxattr(held, attribute, fmt.Append(nil, c.Mode), 0)
	case "removexattr":
		err = unix.Lremovexattr(path, attribute)
	case "bind", "connect":
		err = c.socket(&unix.SockaddrUnix{Name: path})
	default:
		panic("no call " + c.Kind)
	}
	return string(buffer[:max(n, 0)]), err
}

func (c call) openDescriptor(dir int, path string) (int, error) {
	if c.Kind != "openat2" {
		return unix.Openat(dir, path, c.Flags|unix.O_NONBLOCK, c.Mode)
	}
	how := unix.OpenHow{Flags: uint64(c.Flags | unix.O_NONBLOCK), Resolve: c.Resolve}
	if c.Flags&unix.O_CREAT != 0 {
		how.Mode = uint64(c.Mode)
	}
	// A rename anywhere on the machine can cause EAGAIN.
	for {
		if fd, err := unix.Openat2(dir, path, &how); !errors.Is(err, unix.EAGAIN) {
			return fd, err
		}
	}
}

// linkUnnamed makes a file with O_TMPFILE, writes to it, and gives it a name.
func (c call) linkUnnamed(dir int, path string, toDir int, to string) (string, error) {
	fd, err := unix.Openat(dir, path, c.Flags|unix.O_TMPFILE, c.Mode)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	n, err := unix.Write(fd, []byte("t"))
	return fmt.Sprint(n, err), unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", fd), toDir, to, unix.AT_SYMLINK_FOLLOW)
}

func (c call) open(dir int, path string) (string, error) {
	fd, err := c.openDescriptor(dir, path)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	if c.Kind == "hold" {
		return "", unix.Dup3(fd, held, 0)
	}
	// Using the descriptor shows that it is the right file, opened the right way.
	buffer := make([]byte, 4096)
	if n, err := unix.Getdents(fd, buffer); err == nil {
		_, _, names := unix.ParseDirent(buffer[:n], -1, nil)
		slices.Sort(names)
		return fmt.Sprint(names), nil
	}
	n, readErr := unix.Read(fd, buffer)
	_, writeErr := unix.Write(fd, []byte("w"))
	return fmt.Sprint(string(buffer[:max(n, 0)]), readErr, writeErr), nil
}

// socket leaves a bound socket open, for later calls to connect to.
func (c call) socket(address unix.Sockaddr) error {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	if c.Kind == "connect" {
		err = unix.Connect(fd, address)
	} else if err = unix.Bind(fd, address); err == nil {
		_ = unix.Listen(fd, 100) // if it fails, the twins' connects differ
		return nil
	}
	unix.Close(fd)
	return err
}
