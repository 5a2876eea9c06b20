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

// readLimit is one byte more than a policy may hold, so that its compiler can
// tell one that is too large and refuse it.
const readLimit = 4<<20 + 1

// ReadPolicy reads at most 4 MiB and one byte of a policy. The file may be a
// pipe, as with a shell's process substitution.
func ReadPolicy(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, readLimit))
	if errors.Is(err, syscall.EISDIR) {
		return nil, fmt.Errorf("%s is a directory; name the policy file in it", path)
	}
	return text, err
}

// Importer returns the function that finds what the file from imports. A
// relative name is sought in each directory of searchPath, then beside from,
// unless from is empty. The error is fs.ErrNotExist if there is no such file.
//
// It leaves the system's own profiles to SystemImporter, because those belong to
// the machine that runs a policy and are never shipped with it.
func Importer(searchPath []string) func(from, name string) (file string, text []byte, err error) {
	return func(from, name string) (string, []byte, error) {
		if filepath.IsAbs(name) {
			return readFirst([]string{"/"}, name)
		}
		if from == "" {
			return readFirst(searchPath, name)
		}
		return readFirst(append(slices.Clip(searchPath), filepath.Dir(from)), name)
	}
}

// SystemImporter is like Importer for the profiles that come with macOS. On any
// other system it finds nothing.
func SystemImporter() func(from, name string) (file string, text []byte, err error) {
	return func(_, name string) (string, []byte, error) {
		if OS() != macOS || filepath.IsAbs(name) {
			return readFirst(nil, name)
		}
		return readFirst([]string{"/System/Library/Sandbox/Profiles", "/usr/share/sandbox"}, name)
	}
}

func readFirst(dirs []string, name string) (string, []byte, error) {
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		// A profile chooses the name, so a device or a FIFO is not even opened.
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return "", nil, err
		}
		if !info.Mode().IsRegular() {
			return "", nil, fmt.Errorf("%s is not a regular file, so it cannot be imported", path)
		}
		text, err := ReadPolicy(path)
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
