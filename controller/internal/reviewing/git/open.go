// Package git shows the disk as it would be with a git revision checked out. It writes nothing,
// fetches nothing, and runs nothing that a repository names.
package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// Open finds a revision in the repository of a file, which need not exist.
func Open(name, file string) (*Revision, error) {
	if name == "" || strings.HasPrefix(name, "-") || strings.HasPrefix(name, "^") {
		return nil, fmt.Errorf("%s is not the name of a revision\nhint: give a branch, a tag or a commit, such as origin/main", diag.Quote(name))
	}
	cwd, err := host.Physical(".")
	if err != nil {
		return nil, err
	}
	top, err := topOf(cwd, file)
	if err != nil {
		return nil, fmt.Errorf("cannot find the git repository of %s: %w", file, err)
	}
	commit, err := line(top, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	if err != nil {
		hint := `check its spelling, or fetch it; a CI checkout often has "origin/main" and no "main"`
		if shallow, _ := line(top, "rev-parse", "--is-shallow-repository"); shallow == "true" {
			hint = `this clone is shallow: fetch the revision, or give actions/checkout "fetch-depth: 0"`
		}
		return nil, fmt.Errorf("the repository %s has no revision %s\nhint: %s", top, diag.Quote(name), hint)
	}
	root := &object{vnode: policy.Directory, id: commit, repository: top}
	return &Revision{Name: name, top: top, cwd: cwd, root: root, read: map[string]string{}, ignored: map[string]bool{}}, nil
}

// topOf prefers the repository of the current directory, as the way to the file may by now be
// a link that leads out of it.
func topOf(cwd, file string) (string, error) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(cwd, file)
	}
	if top, err := line(cwd, "rev-parse", "--show-toplevel"); err == nil && policy.Within(filepath.Clean(file), top) {
		return top, nil
	}
	dir := filepath.Dir(file)
	for _, err := os.Stat(dir); err != nil && dir != "/"; _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	return line(dir, "rev-parse", "--show-toplevel")
}
