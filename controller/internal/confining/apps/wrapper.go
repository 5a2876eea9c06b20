package apps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"

	"github.com/sandwitness/sandwitness/controller/internal/confining/script"
	"github.com/sandwitness/sandwitness/controller/internal/sibling"
)

const (
	movedSuffix = "-sandboxed"
	// wrapperComment is a format for both Sprintf and Sscanf. %q keeps a path on one line.
	wrapperComment = "Sandwitness %s for %q"

	patchKind = "patch"
	shimKind  = "shim"

	// wrapperProgram interprets a wrapper in place of a shell, which would change the environment.
	wrapperProgram = "sandwitness-wrapper"
	envPath        = "/usr/bin/env"
	shellPath      = "/bin/sh"
)

// A wrapper is a script that runs program confined.
type wrapper struct{ kind, program string }

func readWrapper(path string) (w wrapper, ok bool) {
	s, err := script.Read(path)
	if err == nil {
		_, err = fmt.Sscanf(s.Comment, wrapperComment, &w.kind, &w.program)
	}
	return w, err == nil
}

// writeWrapper replaces the wrapper in one step. It execs, so signals need no forwarding.
func (c *Change) writeWrapper(kind string, command []string, mode fs.FileMode) error {
	program, err := sibling.Path(wrapperProgram)
	if err != nil {
		return err
	}
	// The #! line names env, which prints an error if wrapperProgram has been removed. If it named
	// wrapperProgram, execve would give ENOENT, and a PATH search would go on to an unconfined copy.
	s := script.Script{Interpreter: envPath + " " + program, Comment: fmt.Sprintf(wrapperComment, kind, c.Program), Command: command}
	if err := errors.Join(fitsInterpreterLine(program, runtime.GOOS), canRun(envPath), canRun(program)); err != nil {
		s.Interpreter = shellPath
		c.Warnings = append(c.Warnings, fmt.Sprintf("the wrapper goes through %s, which drops some environment variables: %v", shellPath, err))
	}
	if err := renameio.WriteFile(c.Wrapper, []byte(s.String()), mode, renameio.WithTempDir(filepath.Dir(c.Wrapper))); err != nil {
		return err
	}
	return os.Chmod(c.Wrapper, mode) // the library keeps the mode of the file that it replaces
}

func canRun(path string) error {
	_, err := exec.LookPath(path)
	return err
}

// fitsInterpreterLine says why a path cannot follow env on a #! line, if that is so.
func fitsInterpreterLine(path, system string) error {
	// env takes a word with "=" for a variable.
	special, longestLine := "=\n", 255
	switch system {
	case "darwin": // It splits the line into words, and ends it at a "#".
		special, longestLine = special+" \t#", 511
	case "openbsd":
		longestLine = 127
	}
	if i := strings.IndexAny(path, special); i >= 0 {
		return fmt.Errorf("a #! line cannot hold the %q in %q; install Sandwitness elsewhere", path[i], path)
	}
	if len("#!"+envPath+" "+path+"\n") > longestLine {
		return fmt.Errorf("%s is too long for a #! line; install Sandwitness elsewhere", path)
	}
	return nil
}

// command is what the wrapper at path runs, for program. It refuses what a run would, so that no program is patched in vain.
func (p *Profile) command(path, program string, o Options) ([]string, error) {
	c, err := p.confine(o, target{})
	if err != nil {
		return nil, err
	}
	if c.compiled.LeftToMacOS() && p.AskMacOS != nil {
		if err := p.AskMacOS(c.compiled); err != nil {
			return nil, envelope.BadPolicy.Errorf("the model cannot read the profile (%v), and macOS did not accept it: %w", c.compiled.Fault(), err)
		}
	}
	if err := p.seal(c, o, target{}); err != nil {
		return nil, err
	}
	self, err := sibling.Self()
	if err != nil {
		return nil, err
	}
	flags, err := o.wrapperFlags()
	return slices.Concat([]string{self, "app", "run", "-a", program, "--wrapper", path}, flags, p.reference()), err
}
