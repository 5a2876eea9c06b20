package inspect

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/git"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// DiffSince is [Diff] of a file against itself at a git revision. Both sides go by the same name,
// so what a format derives from a file's place is the same for both.
func DiffSince(base, path string, env format.Environment, tighteningPasses bool) (*Difference, error) {
	revision, err := git.Open(base, path)
	if err != nil {
		return nil, err
	}
	if err := host.CheckNotSpecial(path); err != nil {
		return nil, err
	}
	oldText, oldErr := revision.ReadFile(path, document.MaxBytes)
	newText, newErr := host.ReadFile(path, document.MaxBytes)
	switch {
	case isMissing(oldErr) && isMissing(newErr):
		return nil, fmt.Errorf("there is no %s, either now or at %s", path, base)
	case newErr != nil && !isMissing(newErr):
		return nil, newErr
	case isMissing(oldErr):
		return nil, different.Errorf("%s is new since %s, so all that it allows is new\nhint: review it as a whole, with \"check\" and \"audit\"", path, base)
	case oldErr != nil:
		return nil, fmt.Errorf("at %s: %w", base, oldErr)
	case newErr != nil:
		return nil, different.Errorf("%s is deleted since %s, so it no longer denies anything", path, base)
	case slices.Contains(revision.Outside(), physicalOrEmpty(path)):
		return nil, fmt.Errorf("%s leads out of the repository, so %s does not say what it held\nhint: name the file that it leads to", path, base)
	}
	before, err := readSide(sbpl.Source{Name: path, Text: oldText}, env.Format, revision)
	if err != nil {
		return nil, err
	}
	d, err := diffFrom(before, sbpl.Source{Name: path, Text: newText}, env, tighteningPasses)
	if d == nil {
		return nil, err
	}
	for _, c := range d.Changes {
		c.FromRule.File = text(revision.Cite(string(c.FromRule.File)))
	}
	for _, outside := range revision.Outside() {
		d.Assumed = append(d.Assumed, fmt.Sprintf("%q, outside the repository, has not changed", outside))
	}
	return d, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func physicalOrEmpty(path string) string {
	physical, _ := host.Physical(path)
	return physical
}
