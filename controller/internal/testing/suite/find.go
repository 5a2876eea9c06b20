package suite

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// find lists the specimens that paths name, each once. Every JSON or YAML file in a
// folder counts, so that a broken specimen fails and is never passed over.
func find(paths []string) ([]string, error) {
	var found []string
	seen := map[string]bool{}
	add := func(path string) {
		if path = filepath.Clean(path); !seen[path] {
			seen[path], found = true, append(found, path)
		}
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			add(root)
			continue
		}
		top := root + string(filepath.Separator) // which follows a link to a folder
		err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || path == top:
				return err
			case ignored(entry.Name()) && entry.IsDir():
				return filepath.SkipDir
			case !ignored(entry.Name()) && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
				add(path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no specimen in %s\nhint: a specimen's name ends in .yaml, .yml or .json", strings.Join(paths, ", "))
	}
	return found, nil
}

var extensions = []string{".json", ".yaml", ".yml"}

func ignored(name string) bool { return name[0] == '.' || name[0] == '_' || name == "node_modules" }
