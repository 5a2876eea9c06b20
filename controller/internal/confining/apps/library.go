package apps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/spelling"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Library is the places that hold profiles.
type Library struct {
	Dirs []string
	// PavoConfig overrides pavo's variables.
	PavoConfig string
}

// A place holds profiles. Beside an error about one file, read still returns the others.
type place struct {
	origin Origin
	read   func() ([]*Profile, error)
}

func (l Library) places() []place {
	var places []place
	for _, dir := range l.Dirs {
		places = append(places, place{given, func() ([]*Profile, error) { return readFolder(given, dir) }})
	}
	return append(places, place{user, readUserFolder}, place{pavo, l.readPavo}, place{builtin, readBuiltins})
}

func namesProfile(name string) bool { return strings.EqualFold(filepath.Ext(name), ".sb") }

func namesFile(name string) bool {
	return strings.Contains(name, "/") || slices.Contains([]string{".sb", ".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func readFolder(origin Origin, dir string) ([]*Profile, error) {
	entries, err := os.ReadDir(dir)
	if origin == user && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var profiles []*Profile
	for _, entry := range entries {
		if name := entry.Name(); !namesProfile(name) || name[0] == '.' {
			continue
		}
		p, fault := readProfile(origin, filepath.Join(dir, entry.Name()))
		if err = errors.Join(err, fault); fault == nil {
			profiles = append(profiles, p)
		}
	}
	return profiles, err
}

func readUserFolder() ([]*Profile, error) {
	home, _ := registry.Home()
	if home == "" {
		return nil, nil // A user with no home has no profiles.
	}
	return readFolder(user, filepath.Join(home, "apps"))
}

func readBuiltins() ([]*Profile, error) {
	files, err := fs.Glob(specimens.Apps(), "*.sb")
	if err != nil {
		return nil, err
	}
	profiles := make([]*Profile, len(files))
	for i, file := range files {
		data, err := fs.ReadFile(specimens.Apps(), file)
		if err != nil {
			return nil, err
		}
		if profiles[i], err = parseProfile(builtin, file, data); err != nil {
			return nil, err
		}
		profiles[i].File = string(builtin) + ":" + profiles[i].Name
	}
	return profiles, nil
}

// Find returns the profile with a short name, or at a path. A place that cannot be
// read is an error, as skipping it might pick a laxer profile of the same name.
func (l Library) Find(name string) (*Profile, error) {
	p, err := l.find(name)
	if err == nil {
		p.library = l
	}
	return p, err
}

func (l Library) find(name string) (*Profile, error) {
	only, short, qualified := strings.Cut(name, ":")
	qualified = qualified && (Origin(only) == builtin || Origin(only) == pavo)
	if qualified {
		name = short
	} else if namesFile(name) {
		return readProfile(given, name)
	}
	var names []string
	for _, s := range l.places() {
		if qualified && s.origin != Origin(only) {
			continue
		}
		profiles, err := s.read()
		if err != nil {
			return nil, err
		}
		var found []*Profile
		for _, p := range profiles {
			names = append(names, p.Name)
			if p.Name == name && name != "" {
				found = append(found, p)
			}
		}
		if len(found) > 1 && s.origin != pavo { // pavo takes the first.
			return nil, fmt.Errorf("%s and %s are both called %q\nhint: name one by its path", found[0].File, found[1].File, name)
		} else if len(found) > 0 {
			return found[0], nil
		}
	}
	hint := `"sandwitness app list" shows them`
	if near := spelling.Nearest(name, names); near != "" {
		hint = "did you mean " + near + "?"
	}
	return nil, envelope.NotFound.Errorf("there is no profile called %q\nhint: %s", name, hint)
}

// A Listing is every profile, in the order of the search.
type Listing struct {
	Profiles []*Profile `json:"profiles"`
	Clashes  []Clash    `json:"clashes"`
	Warnings []string   `json:"warnings"`
}

// A Clash is a short name that several files claim.
type Clash struct {
	Name  string   `json:"name"`
	Files []string `json:"files"`
}

// List returns every profile that can be read, beside the errors of those that cannot.
func (l Library) List() (*Listing, error) {
	listing := &Listing{Profiles: []*Profile{}, Clashes: []Clash{}, Warnings: []string{}}
	var faults error
	for _, s := range l.places() {
		profiles, err := s.read()
		faults = errors.Join(faults, err)
		for _, p := range profiles {
			if p.Name == "" {
				listing.Warnings = append(listing.Warnings, p.File+" has no header, so only its path names it")
				continue
			}
			p.Text = ""
			listing.Profiles = append(listing.Profiles, p)
		}
	}
	for _, claims := range envelope.Group(listing.Profiles, func(p *Profile) string { return p.Name }) {
		if len(claims) > 1 {
			listing.Clashes = append(listing.Clashes, Clash{claims[0].Name, envelope.Map(claims, func(p *Profile) string { return p.File })})
		}
	}
	return listing, faults
}
