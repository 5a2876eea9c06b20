// Package walk lists the files below folders, each once however many links lead to its folder.
package walk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/host"
)

// A Filter says what a walk lists.
type Filter struct {
	// Ignores is true of the names of files and folders that are left out. Those that
	// start with _, and node_modules, always are.
	Ignores func(name string) bool
	// Wants is asked about each entry that is not a folder. A broken link leads nowhere, or in a loop.
	Wants func(path string, isBrokenLink bool) bool
}

type walker struct {
	Filter
	found []string
	// seen has the physical paths of folders and of their entries. A link to a file
	// counts apart from its target, as the files that it names are sought beside the link.
	seen map[string]bool
}

// Files lists the paths that are files, and what the filter wants in those that are folders.
func Files(paths []string, filter Filter) ([]string, error) {
	w := walker{Filter: filter, seen: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			err = w.addFolder(path)
		} else {
			err = w.addNamedFile(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return w.found, nil
}

func (w *walker) addNamedFile(path string) error {
	folder, err := host.Physical(filepath.Dir(path))
	if err == nil {
		w.addFile(filepath.Clean(path), folder)
	}
	return err
}

func (w *walker) addFile(path, physicalFolder string) {
	if entry := filepath.Join(physicalFolder, filepath.Base(path)); !w.seen[entry] {
		w.seen[entry], w.found = true, append(w.found, path)
	}
}

func (w *walker) addFolder(folder string) error {
	physical, err := host.Physical(folder)
	if err != nil || w.seen[physical] {
		return err
	}
	w.seen[physical] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if name[0] == '_' || name == "node_modules" || w.Ignores(name) {
			continue
		}
		path := filepath.Join(folder, name)
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			if err := w.addFolder(path); err != nil {
				return err
			}
		case w.Wants(path, err != nil && entry.Type() == fs.ModeSymlink):
			w.addFile(path, physical)
		case errors.Is(err, fs.ErrPermission):
			return err
		}
	}
	return nil
}
