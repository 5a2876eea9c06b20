package apps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/sandwitness/sandwitness/controller/internal/sibling"
)

// A Change is a wrapper that was put in place or taken away.
type Change struct {
	Wrapper  string   `json:"wrapper"`
	Program  string   `json:"program"`
	Warnings []string `json:"warnings"`
}

// Patch puts a wrapper in the program's place, or in shimDir if that is given.
// The program is linked to NAME-sandboxed before the wrapper replaces NAME, so that
// NAME still works if we are killed part way.
// Unless reset is set, the options add to those of a wrapper that is there.
func (p *Profile) Patch(o Options, shimDir string, reset bool) (*Change, error) {
	path, err := p.locate(o)
	if err != nil {
		return nil, err
	}
	if shimDir != "" {
		return p.shim(path, o, shimDir, reset)
	}
	folder, err := lock(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	change := &Change{Wrapper: path, Program: path + movedSuffix, Warnings: []string{}}
	command, err := change.command(p, path, o, reset)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if w, wrapped := readWrapper(path); !wrapped {
		if err := patchable(path, info); err != nil {
			return nil, err
		}
		if err := errors.Join(change.keepProgram(), folder.Sync()); err != nil {
			return nil, fmt.Errorf("cannot patch %s: %w\nhint: --shim DIR leaves its folder alone", path, err)
		}
	} else if w.program != change.Program {
		return nil, fmt.Errorf("%s leads to a wrapper for %s\nhint: name the program with -a", path, w.program)
	} else if _, err := os.Stat(change.Program); err != nil {
		return nil, fmt.Errorf("%s is patched, but its program is gone: %w", path, err)
	}
	if strings.Contains(path, ".app/Contents/") {
		change.Warnings = append(change.Warnings, "patching breaks the seal of a signed macOS bundle; unpatch mends it, and --shim DIR touches nothing")
	}
	// Whoever may run a script must be able to read it.
	mode := info.Mode().Perm() | (info.Mode()&0o111)<<2
	if err := change.writeWrapper(patchKind, command, mode); err != nil {
		return nil, fmt.Errorf("cannot write the wrapper, so %s is as it was: %w", path, err)
	}
	return change, nil
}

// command is what the new wrapper runs.
func (c *Change) command(p *Profile, program string, o Options, reset bool) (_ []string, err error) {
	if !reset {
		var warnings []string
		if o, warnings, err = o.after(c.Wrapper); err != nil {
			return nil, err
		}
		c.Warnings = append(c.Warnings, warnings...)
	}
	return p.command(c.Wrapper, program, o)
}

// lock keeps two commands from working on a folder at once.
func lock(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", dir, err), folder.Close())
	}
	return folder, nil
}

func patchable(path string, info fs.FileInfo) error {
	if _, wrapped := readWrapper(strings.TrimSuffix(path, movedSuffix)); wrapped {
		return fmt.Errorf("%s is already behind a wrapper", path)
	}
	self, selfErr := os.Executable()
	confiner, err := sibling.Path("sandwitness-exec")
	for _, needed := range []string{shellPath, envPath, self, confiner, filepath.Join(filepath.Dir(confiner), wrapperProgram)} {
		if other, err := os.Stat(needed); err == nil && os.SameFile(info, other) {
			return fmt.Errorf("%s cannot be patched, as wrappers need %s\nhint: use --shim DIR", path, needed)
		}
	}
	return errors.Join(selfErr, err)
}

// keepProgram links the program to NAME-sandboxed. A file that already has that name,
// as after an update, is renamed and never overwritten.
func (c *Change) keepProgram() error {
	if sameFile(c.Wrapper, c.Program) {
		return nil // An earlier patch was cut short.
	}
	if exists(c.Program) {
		aside := c.Program + ".1"
		for n := 2; exists(aside); n++ {
			aside = c.Program + "." + strconv.Itoa(n)
		}
		if err := os.Rename(c.Program, aside); err != nil {
			return err
		}
		c.Warnings = append(c.Warnings, "an earlier "+c.Program+" is kept as "+aside)
	}
	if target, err := os.Readlink(c.Wrapper); err == nil {
		c.Warnings = append(c.Warnings, "only the link is patched; "+target+" still runs unconfined by its own name")
		return os.Symlink(target, c.Program)
	}
	return os.Link(c.Wrapper, c.Program)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// sameFile reports whether two names are one file, or are symbolic links with one target.
func sameFile(a, b string) bool {
	if target, err := os.Readlink(a); err == nil {
		other, _ := os.Readlink(b)
		return target == other
	}
	first, errA := os.Lstat(a)
	second, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (p *Profile) shim(path string, o Options, dir string, reset bool) (*Change, error) {
	if w, ok := readWrapper(path); ok && w.kind == shimKind {
		path = w.program // The shim is already on PATH.
	}
	shim, err := physicalEntry(filepath.Join(dir, filepath.Base(path)))
	if err != nil {
		return nil, err
	}
	if w, _ := readWrapper(shim); exists(shim) && w.kind != shimKind {
		return nil, fmt.Errorf("%s exists and is no shim, so it is left alone", shim)
	}
	change := &Change{shim, path, nil}
	command, err := change.command(p, path, o, reset)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if err := change.writeWrapper(shimKind, command, 0o755); err != nil {
		return nil, err
	}
	if found, _ := locate(filepath.Base(shim)); found != shim {
		change.Warnings = append(change.Warnings, fmt.Sprintf("the command %s is not confined until %s comes first on PATH", filepath.Base(shim), filepath.Dir(shim)))
	}
	return change, nil
}
