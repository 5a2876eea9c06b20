package apps

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Unpatch undoes Patch. The name may be the program's, as its profile may be gone.
func (l Library) Unpatch(name, program, shimDir string) (*Change, error) {
	if p, err := l.Find(name); err == nil && p.Program != anyProgram {
		program = cmp.Or(program, p.Program, p.Name)
	}
	program = cmp.Or(program, name)
	if shimDir != "" {
		program = shimDir + "/" + filepath.Base(program)
	}
	path, err := locate(program)
	if err != nil {
		return nil, err
	}
	folder, err := lock(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	change := &Change{Wrapper: path, Program: path, Warnings: []string{}}
	moved := path + movedSuffix
	switch w, _ := readWrapper(path); {
	case w.kind == shimKind:
		change.Program = w.program
		err = os.Remove(path)
	case sameFile(path, moved): // A patch was cut short.
		err = os.Remove(moved)
	case w.kind == patchKind && shimDir == "":
		err = os.Rename(moved, path)
	case w.kind == "" && exists(moved):
		err = fmt.Errorf("it was replaced since it was patched, or is another tool's wrapper\n"+
			"hint: if it is an upgrade, patch it again; if it is a wrapper, %s is the program itself, so rename that over it", moved)
	default:
		return nil, fmt.Errorf("%s is not patched", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot unpatch %s: %w", path, err)
	}
	return change, nil
}
