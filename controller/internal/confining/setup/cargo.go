package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// cargo fills the run's CARGO_HOME with the user's settings, and with links to what the user has downloaded.
func (t tools) cargo() error {
	home := t.folder("CARGO_HOME", ".cargo")
	if !exists(home) {
		return nil
	}
	settings, err := t.cargoSettings(home)
	if err != nil {
		return err
	}
	registry, hasRegistry := t.trustedAs(filepath.Join(home, "registry"), policy.Directory)
	return fill(t.cache, func(root *os.Root) error {
		if err := root.MkdirAll("cargo", 0o700); err != nil {
			return err
		}
		if err := replaceIn(root, "cargo/config.toml", settings); err != nil || !hasRegistry || !t.mayUseCargo() {
			return err
		}
		return errors.Join(t.out.add("TOOL_SETTINGS", registry), linkCrates(root, registry))
	})
}

// mayUseCargo spares other projects a link for each crate.
func (t tools) mayUseCargo() bool {
	for dir := t.Dir; dir != "/"; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "Cargo.toml")) {
			return true
		}
	}
	entries, _ := os.ReadDir(t.Dir)
	for _, entry := range entries {
		if entry.IsDir() && exists(filepath.Join(t.Dir, entry.Name(), "Cargo.toml")) {
			return true
		}
	}
	return filepath.Base(t.Program) == "cargo"
}

// cargoSettings returns the user's settings without their tokens. The file itself is hidden, as
// cargo would also find it above the working directory, and stop when it could not read it.
func (t tools) cargoSettings(home string) (string, error) {
	for _, name := range []string{"config", "config.toml"} {
		path := filepath.Join(home, name)
		found, trusted := t.Trusted(path)
		if found.Vnode != policy.RegularFile {
			continue
		}
		if !trusted {
			t.out.notef("cargo may go without %q, as a confined program could have written it", path)
			return "", nil
		}
		var settings map[string]any
		text, err := host.ReadPolicy(found.Path)
		if err == nil {
			err = toml.Unmarshal(text, &settings)
		}
		if err != nil {
			t.out.notef("cannot read cargo's settings in %q: %v", path, err)
			return "The user's own file could not be read, so cargo must not go on.\n", nil
		}
		if err := t.cleanCargoTable(settings, filepath.Dir(home)); err != nil {
			return "", err
		}
		text, err = toml.Marshal(settings)
		return string(text), errors.Join(err, t.out.add("HIDDEN_SETTINGS", found.Path))
	}
	return "", nil
}

// cleanCargoTable drops credentials. It opens the paths that are named, and makes them absolute from base.
func (t tools) cleanCargoTable(table map[string]any, base string) error {
	var errs []error
	for name, value := range table {
		switch value := value.(type) {
		case map[string]any:
			errs = append(errs, t.cleanCargoTable(value, base))
		case string:
			switch {
			case credentialKey().MatchString(name):
				delete(table, name)
			case name == "directory" || name == "local-registry" || name == "path" || name == "cainfo":
				if !filepath.IsAbs(value) {
					value = filepath.Join(base, value)
				}
				table[name], errs = value, append(errs, t.shareNamed(value))
			case !strings.HasPrefix(value, "ssh://"):
				table[name] = withoutLogin(value)
			}
		}
	}
	return errors.Join(errs...)
}

// linkCrates links each downloaded crate and index entry. Cargo unpacks them into the run's own folder.
func linkCrates(root *os.Root, registry string) error {
	sources, _ := os.ReadDir(filepath.Join(registry, "cache")) // None if nothing was downloaded.
	for _, source := range sources {
		info, err := source.Info()
		if err != nil {
			return err
		}
		err = whenChanged(root, "cargo "+source.Name(), fmt.Sprint(registry, info.ModTime().UnixNano()), func() error {
			return errors.Join(linkTree(root, registry, "cache/"+source.Name()), linkTree(root, registry, "index/"+source.Name()))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func linkTree(root *os.Root, registry, top string) error {
	return fs.WalkDir(os.DirFS(registry), top, func(name string, entry fs.DirEntry, err error) error {
		own := filepath.Join("cargo/registry", name)
		switch {
		case err != nil:
			return nil //nolint:nilerr // Cargo downloads what is missing.
		case entry.Name() == ".git":
			return fs.SkipDir // An index that is a repository is fetched anew.
		case entry.IsDir():
			return root.MkdirAll(own, 0o700)
		case entry.Name() == "config.json": // Cargo must be able to rewrite this one.
			text, err := host.ReadPolicy(filepath.Join(registry, name))
			if err != nil {
				return err
			}
			return replaceIn(root, own, withoutLogin(string(text)))
		}
		return linkIn(root, own, filepath.Join(registry, name))
	})
}
