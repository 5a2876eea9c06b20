package tree

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
)

// The Could functions take absolute paths, and return the error that the call
// would meet with no sandbox.

// onLinuxElse chooses an error where macOS and OpenBSD give another than Linux.
func onLinuxElse(linux, bsd error) error {
	if runtime.GOOS == "linux" {
		return linux
	}
	return bsd
}

// CouldWrite judges opening path to write.
func CouldWrite(path string) error {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return err
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return unix.EISDIR
	case unix.S_IFSOCK:
		return onLinuxElse(unix.ENXIO, unix.EOPNOTSUPP)
	case unix.S_IFREG:
		// Opening changes nothing, and sees refusals that access does not:
		// append-only files, running programs, read-only kernel attributes.
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		return unix.Close(fd)
	}
	return unix.Access(path, unix.W_OK)
}

// CouldCreate judges opening path with O_CREAT, which follows a dangling link.
func CouldCreate(path string) error {
	err := CouldWrite(path)
	if !errors.Is(err, unix.ENOENT) {
		return err
	}
	if strings.HasSuffix(path, "/") {
		return unix.EISDIR
	}
	target, err := os.Readlink(path)
	if err != nil {
		return CouldAdd(path)
	}
	return CouldCreate(View{Dir: parent(path)}.Abs(target))
}

// CouldTruncate judges truncate.
func CouldTruncate(path string) error {
	if err := CouldWrite(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return unix.EINVAL
	}
	return nil
}

// CouldAdd judges making a new name.
func CouldAdd(path string) error {
	var st unix.Stat_t
	err := unix.Lstat(path, &st)
	if err == nil {
		return unix.EEXIST
	}
	if path == "" || !errors.Is(err, unix.ENOENT) {
		return err
	}
	return couldChangeEntries(parent(path))
}

// CouldSymlink judges making a symbolic link at path.
func CouldSymlink(text, path string) error {
	if text == "" {
		return unix.ENOENT
	}
	return CouldAdd(path)
}

// CouldUnlink judges unlink.
func CouldUnlink(path string) error {
	return couldRemoveFile(path, onLinuxElse(unix.EISDIR, unix.EPERM))
}

func couldRemoveFile(path string, ifDirectory error) error {
	st, err := couldRemoveName(path)
	if err == nil && isDir(st) {
		return ifDirectory
	}
	return err
}

// CouldRmdir judges rmdir.
func CouldRmdir(path string) error {
	st, err := couldRemoveName(path)
	if err != nil {
		return err
	}
	if !isDir(st) {
		return unix.ENOTDIR
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		return unix.ENOTEMPTY
	}
	return nil
}

// CouldRename judges rename.
func CouldRename(from, to string) error {
	source, err := couldRemoveName(from)
	if err != nil {
		return err
	}
	if err := sameMount(parent(from), parent(to)); err != nil {
		return err
	}
	var old unix.Stat_t
	switch {
	case unix.Lstat(to, &old) != nil:
		err = CouldAdd(to)
	case old.Dev == source.Dev && old.Ino == source.Ino:
		return nil
	case isDir(source):
		err = CouldRmdir(to)
	default:
		err = couldRemoveFile(to, unix.EISDIR)
	}
	if err != nil || !isDir(source) {
		return err
	}
	from, to = View{}.Entry(from), View{}.Entry(to)
	if (View{Dir: from}).Holds(to) {
		return unix.EINVAL
	}
	if filepath.Dir(from) != filepath.Dir(to) {
		return unix.Access(from, unix.W_OK) // its ".." is rewritten
	}
	return nil
}

// CouldLink judges making a hard link to from itself.
func CouldLink(from, to string) error {
	var st unix.Stat_t
	if err := unix.Lstat(from, &st); err != nil {
		return err
	}
	if err := CouldAdd(to); err != nil {
		return err
	}
	if err := sameMount(parent(from), parent(to)); err != nil {
		return err
	}
	// Most systems let others link only a file that they may read and write.
	shared := st.Mode&unix.S_IFMT == unix.S_IFREG && unix.Access(from, unix.R_OK|unix.W_OK) == nil
	mayLink := owns(&st) || shared
	if isDir(&st) || !mayLink {
		return unix.EPERM
	}
	return nil
}

// CouldChmod judges chmod.
func CouldChmod(path string) error {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return err
	}
	// Mode bits give EACCES. The others mean a read-only mount or an immutable file.
	if err := unix.Access(path, unix.W_OK); errors.Is(err, unix.EROFS) || errors.Is(err, unix.EPERM) {
		return err
	}
	if !owns(&st) || onKernelFS(path) {
		return unix.EPERM
	}
	return nil
}

// CouldExecute judges starting a program, and the interpreter of a script.
func CouldExecute(path string) error {
	if err := executable(path); err != nil {
		return err
	}
	if interpreter := host.InterpreterOf(path); interpreter != "" {
		return executable(interpreter)
	}
	return nil
}

func executable(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return unix.EACCES
	}
	return unix.Access(path, unix.X_OK)
}

// couldRemoveName judges taking a name out of its directory.
func couldRemoveName(path string) (*unix.Stat_t, error) {
	var st, dir unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return nil, err
	}
	if name := filepath.Base(path); name == "." || name == ".." || name == "/" {
		return nil, unix.EINVAL
	}
	if err := couldChangeEntries(parent(path)); err != nil {
		return nil, err
	}
	if err := unix.Stat(parent(path), &dir); err != nil {
		return nil, err
	}
	// In a sticky directory, only the owner of the file or of the directory may remove it.
	if sticky := dir.Mode&unix.S_ISVTX != 0; sticky && !owns(&dir) && !owns(&st) {
		return nil, unix.EPERM
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK {
		return &st, nil
	}
	if err := unix.Access(path, unix.W_OK); errors.Is(err, unix.EPERM) {
		return nil, err // immutable
	}
	if isDir(&st) && sameMount(path, parent(path)) != nil {
		return nil, unix.EBUSY // a mount point
	}
	return &st, nil
}

// couldChangeEntries judges adding or removing a name in a directory.
func couldChangeEntries(dir string) error {
	if err := unix.Access(dir+"/", unix.W_OK|unix.X_OK); err != nil {
		return err
	}
	if onKernelFS(dir) {
		return unix.EPERM
	}
	return nil
}

func sameMount(a, b string) error {
	first, err := mountOf(a)
	if err != nil {
		return err
	}
	second, err := mountOf(b)
	if err == nil && first != second {
		return unix.EXDEV
	}
	return err
}

// parent is filepath.Dir without the cleaning.
func parent(path string) string {
	dir, _ := filepath.Split(strings.TrimRight(path, "/"))
	return dir
}

func isDir(st *unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFDIR }

func owns(st *unix.Stat_t) bool {
	user := os.Geteuid()
	return user == 0 || uint32(user) == st.Uid
}
