package signing

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"unicode/utf8"
)

const (
	maxFiles     = 20_000
	maxFileBytes = 1 << 30
)

// ErrMismatch is wrapped by the errors that say a runner's files are not its manifest's.
var ErrMismatch = errors.New("the files do not match the manifest")

// Check reports whether the runner at path has exactly the manifest's files. They may
// change right afterwards, so run only a copy that [Manifest.Copy] made.
func (m *Manifest) Check(path string) error { return m.Copy(path, "") }

// Copy copies the runner at from to the new path to, and checks the very bytes that
// it writes. After an error the caller must discard whatever is at to.
func (m *Manifest) Copy(from, to string) error {
	found, err := scan(from, to)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		if file, ok := found[name]; !ok {
			return fmt.Errorf("%w: %s is missing", ErrMismatch, filepath.Join(from, name))
		} else if file != m.Files[name] {
			return fmt.Errorf("%w: %s has changed", ErrMismatch, filepath.Join(from, name))
		}
		delete(found, name)
	}
	if added := slices.Sorted(maps.Keys(found)); len(added) > 0 {
		return fmt.Errorf("%w: %s was added", ErrMismatch, filepath.Join(from, added[0]))
	}
	return nil
}

// scan hashes each file under from and, unless to is empty, copies it there.
func scan(from, to string) (map[string]File, error) {
	root, err := filepath.EvalSymlinks(from)
	if err != nil {
		return nil, err
	}
	files := map[string]File{}
	return files, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case !entry.Type().IsRegular():
			return fmt.Errorf("%s is not a regular file, and a runner may hold no links or special files", path)
		case len(files) == maxFiles:
			return fmt.Errorf("%s exceeds the limit of %d files", from, maxFiles)
		}
		name, err := filepath.Rel(root, path)
		if err != nil {
			return err
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("the name %q is not UTF-8", path)
		}
		target := ""
		if to != "" {
			target = filepath.Join(to, name)
		}
		files[name], err = scanFile(path, target)
		return err
	})
}

func scanFile(path, target string) (File, error) {
	// It may have become a link or a pipe since it was listed.
	source, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return File{}, err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return File{}, err
	}
	if info.Size() > maxFileBytes {
		return File{}, fmt.Errorf("%s exceeds the limit of %d GiB", path, maxFileBytes>>30)
	}
	hash := sha256.New()
	content := io.TeeReader(io.LimitReader(source, info.Size()), hash)
	execute := info.Mode() & 0o100
	if target == "" {
		_, err = io.Copy(io.Discard, content)
	} else {
		err = writeNewFile(target, 0o600|execute, content)
	}
	return File{SHA256: hex.EncodeToString(hash.Sum(nil)), Executable: execute != 0}, err
}

func writeNewFile(path string, mode fs.FileMode, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A child forked meanwhile would hold the file open for writing, and running
	// it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
