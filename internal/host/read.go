package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// MaxPolicyBytes is the most that a policy may hold.
const MaxPolicyBytes = 4 << 20

// ReadPolicy is [ReadFile] with the limit for a policy.
func ReadPolicy(path string) ([]byte, error) { return ReadFile(path, MaxPolicyBytes) }

// ReadFile reads at most one byte past a limit, so that its caller can tell a file that
// is too large and refuse it. The file may be a pipe, as with a shell's process substitution.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if errors.Is(err, syscall.EISDIR) {
		return nil, fmt.Errorf("%s is a directory; name the policy file in it", path)
	}
	return text, err
}

// CheckNotSpecial refuses a FIFO, a socket or a device, for a file whose name was found in a folder
// or in another file: reading it could block for ever. The name of a descriptor, which is what a
// shell's process substitution gives, is let through. So is whatever reading will report better.
func CheckNotSpecial(path string) error { return CheckNotSpecialIn(Disk{}, path) }

// CheckNotSpecialIn is [CheckNotSpecial] for any files.
func CheckNotSpecialIn(files Files, path string) error {
	if namesDescriptor(path) {
		return nil
	}
	if mode, err := files.Type(path); err == nil && !mode.IsRegular() && !mode.IsDir() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return nil
}

func namesDescriptor(path string) bool {
	dir := filepath.Dir(path)
	return dir == "/dev/fd" || dir == "/proc/self/fd" || path == "/dev/stdin"
}

// Importer returns the function that finds what the file from imports. A
// relative name is sought in each directory of searchPath, then beside from,
// unless from is empty. The error is fs.ErrNotExist if there is no such file.
//
// It leaves the system's own profiles to [ImportSystem], because those belong to
// the machine that runs a policy and are never shipped with it.
func Importer(searchPath []string) func(from, name string) (file string, text []byte, err error) {
	return ImporterIn(Disk{}, searchPath)
}

// ImporterIn is [Importer] for any files.
func ImporterIn(files Files, searchPath []string) func(from, name string) (file string, text []byte, err error) {
	return func(from, name string) (string, []byte, error) {
		if filepath.IsAbs(name) {
			return readFirst(files, []string{"/"}, name)
		}
		if from == "" {
			return readFirst(files, searchPath, name)
		}
		return readFirst(files, append(slices.Clip(searchPath), filepath.Dir(from)), name)
	}
}

// ImportSystem finds one of the profiles that come with macOS. On any other system it finds nothing.
func ImportSystem(name string) (file string, text []byte, err error) {
	if OS() != macOS || filepath.IsAbs(name) {
		return readFirst(Disk{}, nil, name)
	}
	return readFirst(Disk{}, systemProfiles, name)
}

var systemProfiles = []string{"/System/Library/Sandbox/Profiles", "/usr/share/sandbox"}

// IsSystemImport reports whether a file is one that [ImportSystem] finds for a name.
func IsSystemImport(name, file string) bool {
	return OS() == macOS && slices.ContainsFunc(systemProfiles, func(dir string) bool { return file == filepath.Join(dir, name) })
}

func readFirst(files Files, dirs []string, name string) (string, []byte, error) {
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		// A profile chooses the name, so a device or a FIFO is not even opened.
		mode, err := files.Type(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return "", nil, err
		}
		if !mode.IsRegular() {
			return "", nil, fmt.Errorf("%s is not a regular file, so it cannot be imported", path)
		}
		text, err := files.ReadFile(path, MaxPolicyBytes)
		return path, text, err
	}
	return "", nil, &fs.PathError{Op: "import", Path: name, Err: fs.ErrNotExist}
}

// InterpreterOf returns the program that a regular file's #! line names. What
// cannot be read is no script.
func InterpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	var head [policy.ScriptHead]byte
	size, _ := file.Read(head[:])
	return policy.InterpreterOf(head[:size])
}
