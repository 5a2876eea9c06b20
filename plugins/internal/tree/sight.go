package tree

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// How much of a file and of a folder a sight takes in.
const (
	comparedBytes = 1 << 20
	comparedNames = 10_000
)

// A Sight is what one process finds at a path. Comparing a worker's with the runner's
// shows whether a launcher has put something else there.
type Sight struct {
	Found               bool
	Type                fs.FileMode
	Device, Inode, Rdev uint64
	Size, Modified      int64
	// Unnumbered is set on a file system that numbers the same file differently in
	// each mount, as /proc does, or that relays another, as FUSE does.
	Unnumbered bool
	// Read is set if Digest, or a folder's sorted Names, were asked for and could be read.
	Read   bool
	Digest []byte
	Names  [][]byte
}

// A Look says what to take a sight of.
type Look struct {
	Path            string
	Follow, Content bool
}

// Take takes the sight.
func (l Look) Take() Sight {
	stat := os.Lstat
	if l.Follow {
		stat = os.Stat
	}
	info, err := stat(l.Path)
	if err != nil {
		return Sight{}
	}
	raw := info.Sys().(*syscall.Stat_t)
	s := Sight{
		Found: true, Type: info.Mode().Type(), Size: info.Size(), Modified: info.ModTime().UnixNano(), Unnumbered: isUnnumbered(l.Path),
		Device: uint64(raw.Dev), Inode: raw.Ino, Rdev: uint64(raw.Rdev), //nolint:unconvert,nolintlint // they are narrower on other systems
	}
	if l.Content && !s.Unnumbered && (s.Type.IsRegular() || s.Type.IsDir()) {
		s.Read = s.readContent(l.Path) == nil
	}
	return s
}

func (s *Sight) readContent(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if s.Type.IsRegular() {
		hash := sha256.New()
		_, err := io.Copy(hash, io.LimitReader(file, comparedBytes))
		s.Digest = hash.Sum(nil)
		return err
	}
	names, err := file.Readdirnames(comparedNames)
	slices.Sort(names)
	for _, name := range names {
		s.Names = append(s.Names, []byte(name))
	}
	if err == io.EOF { //nolint:errorlint,nolintlint // it is documented to be unwrapped
		return nil
	}
	return err
}

// Is reports whether both sights are of one file, as far as its numbers can say.
func (s Sight) Is(actual Sight) bool {
	switch {
	case s.Unnumbered && s.Type == fs.ModeNamedPipe:
		return true // a path such as /dev/stdin means each process's own
	case !s.Found || !actual.Found || s.Type != actual.Type:
		return false
	case s.Type&fs.ModeDevice != 0:
		return s.Rdev == actual.Rdev
	}
	return s.Unnumbered || s.Device == actual.Device && s.Inode == actual.Inode
}

// Reveals reports whether this is a copy of the actual file, or an overlay on it, so that to read one is to read the other.
func (s Sight) Reveals(actual Sight) bool {
	switch {
	case !s.Found || !actual.Found || s.Type != actual.Type:
		return false
	case !s.Read || !actual.Read || len(actual.Names) == 0 && (actual.Type.IsDir() || actual.Size == 0):
		// With no content to go by, only the time tells a copy from a stand-in.
		return s.Modified == actual.Modified && (s.Type.IsDir() || s.Size == actual.Size)
	case s.Type.IsDir():
		return len(s.Names) == comparedNames || !slices.ContainsFunc(actual.Names, s.lacks)
	}
	return s.Size == actual.Size && bytes.Equal(s.Digest, actual.Digest)
}

// SharesNames reports whether two folders have a name in common.
func (s Sight) SharesNames(actual Sight) bool {
	return slices.ContainsFunc(actual.Names, func(name []byte) bool { return !s.lacks(name) })
}

// IsEmpty reports whether a sight that took in content found none.
func (s Sight) IsEmpty() bool {
	return s.Type.IsDir() && s.Read && len(s.Names) == 0 || s.Type.IsRegular() && s.Size == 0
}

func (s Sight) lacks(name []byte) bool {
	_, found := slices.BinarySearchFunc(s.Names, name, bytes.Compare)
	return !found
}

// String describes what was found, for evidence.
func (s Sight) String() string {
	var what string
	switch {
	case !s.Found:
		return "nothing"
	case s.Type&fs.ModeDevice != 0:
		what = "a device"
	case s.Type.IsDir() && s.Read:
		what = fmt.Sprintf("a folder of %d entries", len(s.Names))
	case s.Type.IsDir():
		what = "a folder"
	case s.Type.IsRegular():
		what = fmt.Sprintf("a file of %d bytes", s.Size)
	default:
		what = "a special file"
	}
	return fmt.Sprintf("%s (inode %d:%d)", what, s.Device, s.Inode)
}
