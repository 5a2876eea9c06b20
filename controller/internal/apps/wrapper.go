package apps

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/sandwitness/sandwitness/controller/internal/shell"
)

const (
	movedSuffix = "-sandboxed"
	// wrapperHead is both written and scanned. %q keeps a path on one line.
	wrapperHead = "#!/bin/sh\n# Sandwitness %s for %q\n"
	headLimit   = 32 << 10

	patchKind = "patch"
	shimKind  = "shim"
)

// A wrapper is a script that runs program confined.
type wrapper struct{ kind, program string }

func readWrapper(path string) (w wrapper, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return w, false
	}
	file, err := os.Open(path)
	if err != nil {
		return w, false // A script must be readable, so this is none.
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, headLimit))
	if err == nil {
		_, err = fmt.Sscanf(string(head), wrapperHead, &w.kind, &w.program)
	}
	return w, err == nil
}

// write replaces path in one step. The script execs, so signals need no forwarding.
func (w wrapper) write(path string, command []string, mode fs.FileMode) error {
	script := fmt.Sprintf(wrapperHead, w.kind, w.program) + "exec"
	for _, word := range command {
		script += " " + shell.Quote(word)
	}
	script += ` "$@"` + "\n"
	return renameio.WriteFile(path, []byte(script), mode, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
}

// command is what the wrapper for program runs.
func (p *Profile) command(program string, o Options) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := append([]string{self, "app", "run", "-a", program}, o.environment()...)
	grants, err := o.grants()
	for _, g := range grants {
		command = append(command, g.flag, g.path)
	}
	return append(command, p.reference()...), err
}
