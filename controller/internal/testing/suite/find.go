package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/specimens"
)

// A finder lists specimens, each once however many links lead to its folder.
type finder struct {
	found []string
	// seen has the physical paths of folders and of their entries. A link to a specimen
	// counts apart from its target, as the files that it names are sought beside the link.
	seen map[string]bool
}

// find lists the specimens that paths name. Every JSON or YAML file in a folder
// counts, so that a broken specimen fails and is never passed over.
func find(paths []string) ([]string, error) {
	f := finder{seen: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			err = f.addFolder(path)
		} else {
			err = f.addNamedFile(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.found, nil
}

func (f *finder) addNamedFile(path string) error {
	folder, err := host.Physical(filepath.Dir(path))
	if err == nil {
		f.addFile(filepath.Clean(path), folder)
	}
	return err
}

func (f *finder) addFile(path, physicalFolder string) {
	if entry := filepath.Join(physicalFolder, filepath.Base(path)); !f.seen[entry] {
		f.seen[entry], f.found = true, append(f.found, path)
	}
}

func (f *finder) addFolder(folder string) error {
	physical, err := host.Physical(folder)
	if err != nil || f.seen[physical] {
		return err
	}
	f.seen[physical] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ignored(entry.Name()) {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			if err := f.addFolder(path); err != nil {
				return err
			}
		case slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
			f.addFile(path, physical)
		case err != nil && entry.Type() == fs.ModeSymlink:
			f.addFile(path, physical) // It may have led to a folder of specimens, so it fails as one.
		case errors.Is(err, fs.ErrPermission):
			return err
		}
	}
	return nil
}

var extensions = []string{".json", ".yaml", ".yml"}

func ignored(name string) bool { return name[0] == '.' || name[0] == '_' || name == "node_modules" }

func load(path string) (*specimens.Specimen, error) {
	err := host.CheckNotSpecial(path)
	if target, notLink := os.Readlink(path); notLink == nil {
		if _, broken := os.Stat(path); broken != nil {
			err = fmt.Errorf("%s is a link to %s, which cannot be followed: %w", path, target, errors.Unwrap(broken))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nhint: to have it left out, start its name with _", err)
	}
	return specimens.Load(path)
}
