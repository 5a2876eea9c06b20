package setup

import (
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// supplyHomeSettingPlaces finds where the home directory's linked start-up files really are, for a
// run that starts there or above. One that starts in the folder of dotfiles is meant to read them.
func supplyHomeSettingPlaces(r Run, s *Supplied) error {
	if !policy.Within(r.Home, r.Dir) {
		return nil
	}
	names, err := builtinList("unasked", "home-settings")
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := s.add("HOME_SETTING_PLACES", r.linkedPlaces(filepath.Join(r.Home, name))...); err != nil {
			return err
		}
	}
	return nil
}
