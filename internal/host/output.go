package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// An Output is a file that the user has named for a command to write. A slip on the command
// line can put any file there, so one that holds anything is written only if it is an
// earlier output of the same kind.
type Output struct {
	// Flag is what named the file, such as --junit.
	Flag string
	// Path is empty if the output was not asked for.
	Path string
	Kind OutputKind
}

// An OutputKind tells the files that one flag writes from all others.
type OutputKind struct {
	// Name completes "FILE is no ...".
	Name string
	// Recognise is given the start of a file. It must also accept what earlier releases wrote.
	// If it is nil the file must be new, which suits one that the user goes on to edit.
	Recognise func(head []byte) bool
}

// headBytes is how much of a file [OutputKind.Recognise] is given.
const headBytes = 64 << 10

// CheckOutputs refuses an output that would damage a file, lacks its folder, or shares a file
// with another. It changes nothing, so a command calls it before doing any work.
func CheckOutputs(outputs ...Output) error {
	for i, output := range outputs {
		if output.Path == "" {
			continue
		}
		if err := output.check(); err != nil {
			return err
		}
		for _, earlier := range outputs[:i] {
			if earlier.Path != "" && sameDestination(earlier.Path, output.Path) {
				return output.refuse("is also the file of "+earlier.Flag, "give each its own file")
			}
		}
	}
	return nil
}

func (o Output) check() error {
	const hint = "name another file, or remove this one"
	if _, err := os.Lstat(o.Path); err == nil && o.Kind.Recognise == nil {
		return o.refuse("exists, and is left as it is", hint)
	}
	info, err := os.Stat(o.Path)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && hasFolder(o.Path):
		return nil
	case absent:
		return fmt.Errorf("%s: %s is in a folder that does not exist", o.Flag, diag.Printable(o.Path))
	case err != nil:
		return fmt.Errorf("%s: %w", o.Flag, err)
	case isStream(o.Path, info):
		return nil
	case !info.Mode().IsRegular():
		return o.refuse("is a folder, a disk or a socket", "name a file")
	case info.Size() == 0:
		return nil
	}
	head, err := ReadFile(o.Path, headBytes)
	if err != nil {
		return fmt.Errorf("%s: cannot tell what the file holds, so it is left as it is: %w", o.Flag, err)
	}
	if !o.Kind.Recognise(head) {
		return o.refuse("is no "+o.Kind.Name+" by Sandwitness, and is left as it is", hint)
	}
	return nil
}

func (o Output) refuse(cause, hint string) error {
	return diag.Errorf(diag.BadRequest, diag.Position{}, "%s: %s %s", o.Flag, diag.Printable(o.Path), cause).WithHint(hint)
}

// Replace writes the output, if it was asked for. An earlier one is kept unless write succeeds.
func (o Output) Replace(write func(io.Writer) error) error {
	if o.Path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return fmt.Errorf("%s: %w", o.Flag, err)
	}
	file, err := o.open(os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, err = text.WriteTo(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("%s: %w", o.Flag, err)
	}
	return nil
}

// Append opens the output to add to it. A new file is for its owner alone.
func (o Output) Append() (*os.File, error) { return o.open(os.O_APPEND, 0o600) }

// open checks again, as a file may have appeared while the command worked.
func (o Output) open(how int, mode fs.FileMode) (*os.File, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if fd, ok := redirection(o.Path); ok {
		// On Linux, opening the name would truncate the file, or write over what is printed to it.
		duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", o.Flag, o.Path, err)
		}
		return os.NewFile(uintptr(duplicate), o.Path), nil
	}
	file, err := os.OpenFile(o.Path, os.O_WRONLY|os.O_CREATE|how, mode)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Flag, err)
	}
	return file, nil
}

// isStream reports whether writing to a file replaces nothing: it is a pipe, a terminal or
// the like, or the shell has opened it for us. A stream is never read, as that could block.
func isStream(path string, info fs.FileInfo) bool {
	_, redirected := redirection(path)
	return redirected || info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// redirection returns the descriptor on which a regular file or a socket is already open for writing.
func redirection(path string) (fd int, ok bool) {
	info, err := os.Stat(path)
	if err != nil || info.Mode().Type()&^fs.ModeSocket != 0 {
		return 0, false
	}
	switch number, err := strconv.Atoi(filepath.Base(path)); {
	case err == nil && namesDescriptor(path):
		fd = number
	case path == "/dev/stderr":
		fd = unix.Stderr
	case path == "/dev/stdout" || isOpenAs(info, os.Stdout):
		fd = unix.Stdout
	case isOpenAs(info, os.Stderr):
		fd = unix.Stderr
	default:
		return 0, false
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return fd, err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY
}

func isOpenAs(info fs.FileInfo, file *os.File) bool {
	open, err := file.Stat()
	return err == nil && os.SameFile(info, open)
}

// sameDestination reports whether two names lead to one file, which need not exist yet.
// Outputs may share a stream.
func sameDestination(a, b string) bool {
	if first, err := os.Stat(a); err == nil {
		second, err := os.Stat(b)
		return err == nil && os.SameFile(first, second) && !isStream(a, first)
	}
	first, errA := Physical(a)
	second, errB := Physical(b)
	return errA == nil && errB == nil && first == second
}

func hasFolder(path string) bool {
	physical, err := Physical(path)
	if err == nil {
		_, err = os.Stat(filepath.Dir(physical))
	}
	return !errors.Is(err, fs.ErrNotExist)
}
