package learn

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// An Output says where and how a policy is written.
type Output struct {
	File, Format, Specimen string
	Merge                  bool
	Places                 Places
}

// Check finds what would keep [Output.Write] from working, before the program runs.
func (o Output) Check() error {
	switch {
	case o.File == "":
		return errors.New("give the file to write with -o")
	case o.Format != format.SBPL && o.Format != format.Pledge:
		return fmt.Errorf("--policy-format is %q; it must be sbpl or pledge", o.Format)
	case o.Format == format.Pledge && (o.Specimen != "" || host.OS() != "linux"):
		return errors.New("--policy-format pledge needs Linux, and does not go with --specimen")
	case o.Places["HOME"] == "":
		return errors.New("HOME is not set, so there is no telling what to keep shut")
	}
	policy := host.Output{Flag: "-o", Path: o.File}
	if info, err := os.Stat(o.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("-o: %s is not a regular file", o.File)
	} else if err == nil && !o.Merge {
		return fmt.Errorf("%s exists\nhint: remove it or name another file; --merge adds a run to a policy", o.File)
	} else if o.Merge {
		policy.Kind.Recognise = func([]byte) bool { return true } // It is compiled below, which says what is wrong with it.
	}
	if err := host.CheckOutputs(policy, host.Output{Flag: "--specimen", Path: o.Specimen}); err != nil {
		return err
	}
	for _, file := range []string{o.File, o.Specimen} {
		if file == "" {
			continue
		}
		trial, err := renameio.TempFile(filepath.Dir(file), file)
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", file, err)
		}
		_ = trial.Cleanup() // It is empty.
	}
	_, err := o.policy(&Run{})
	return err
}

func (o Output) policy(r *Run) ([]byte, error) {
	old, err := host.ReadPolicy(o.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A file that cannot be parsed gets its error from the format that was asked for.
	if written, err := load.Parse(sbpl.Source{Name: o.File, Text: old}); err == nil && len(old) > 0 && written.Format != o.Format {
		return nil, fmt.Errorf("%s is in the format %s, so a %s policy cannot be merged into it\nhint: --policy-format takes sbpl or pledge", o.File, written.Format, o.Format)
	}
	if o.Format == format.Pledge {
		return r.Pledge(o.File, old, o.Places)
	}
	return r.SBPL(o.File, old, o.Places)
}

// Write writes each file whole or not at all.
func (o Output) Write(r *Run) error {
	if r.tmpdir != "" {
		o.Places = maps.Clone(o.Places)
		o.Places["TMPDIR"] = r.tmpdir
	}
	target, err := filepath.EvalSymlinks(o.File)
	if err != nil {
		target = o.File
	} else if !o.Merge {
		return fmt.Errorf("%s appeared while the program ran, and is left as it is", o.File)
	}
	text, err := o.policy(r)
	if err != nil {
		return err
	}
	if err := replace(target, text); err != nil || o.Specimen == "" {
		return err
	}
	from, to := o.absolute(filepath.Dir(o.Specimen)), o.absolute(o.File)
	relative, err := filepath.Rel(from, to)
	if err != nil {
		return err
	}
	if text, err = r.Specimen(relative, o.Places); err != nil {
		return err
	}
	return host.WriteNew(o.Specimen, text)
}

// replace does not go through $TMPDIR, which many policies let a confined program write.
func replace(file string, text []byte) error {
	return renameio.WriteFile(file, text, 0o644, renameio.WithTempDir(filepath.Dir(file)))
}

func (o Output) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(o.Places["CWD"], name)
}
