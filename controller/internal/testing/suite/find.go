package suite

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/walk"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/specimens"
)

// find lists the specimens that paths name. Every JSON or YAML file in a folder
// counts, so that a broken specimen fails and is never passed over.
func find(paths []string) ([]string, error) {
	return walk.Files(paths, walk.Filter{
		Ignores: func(name string) bool { return name[0] == '.' },
		// A broken link may have led to a folder of specimens, so it fails as one.
		Wants: func(path string, isBrokenLink bool) bool {
			return isBrokenLink || slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
		},
	})
}

var extensions = []string{".json", ".yaml", ".yml"}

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
