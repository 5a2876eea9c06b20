package setup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// supplyUnaskedPlaces finds where the settings that are run unasked really are,
// as when ~/.bashrc leads into a folder of dotfiles.
func supplyUnaskedPlaces(r Run, s *Supplied) error {
	inHome, err := builtinList("unasked", "home-settings")
	if err != nil {
		return err
	}
	inProject, err := builtinList("unasked", "project-settings")
	if err != nil {
		return err
	}
	var paths []string
	for _, name := range inHome {
		paths = append(paths, filepath.Join(r.Home, name))
	}
	for _, file := range r.project() {
		if slices.Contains(inProject, strings.ToLower(file.Name())) && file.dir != r.Home {
			paths = append(paths, file.path())
		}
	}
	for _, path := range paths {
		places := r.linkedPlaces(path)
		// Closing all of the working directory would leave nothing to do.
		places = slices.DeleteFunc(places, func(place string) bool { return policy.Within(r.Dir, place) })
		if err := s.add("UNASKED_PLACES", places...); err != nil {
			return err
		}
	}
	return nil
}
