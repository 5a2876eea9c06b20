package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/sibling"
	"github.com/sandwitness/sandwitness/internal/document"
)

const (
	binaryPrefix = "sandwitness-runner-"
	// defaultRunner is asked first when a specimen names none.
	defaultRunner = "standard"
)

// A Binary is a runner that can be launched.
type Binary struct {
	Name string
	Path string

	// installed is nil for a built-in runner.
	installed *registry.Runner
	// signed, if set, is a copy of a built-in runner that runs in its place.
	signed *registry.SignedCopy
	// standby has the runner start a worker at once, as a run is about to need one.
	standby bool
}

// Builtins lists the runners that are installed with the controller, the default first.
func Builtins() ([]Binary, error) {
	dir, err := sibling.Path(".")
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, envelope.NotFound.Errorf("cannot list the runners: %w", err)
	}
	var binaries []Binary
	for _, entry := range entries {
		name, isRunner := strings.CutPrefix(entry.Name(), binaryPrefix)
		// Signatures, backups and the like sit beside a binary under a longer name.
		if !isRunner || entry.IsDir() || strings.ContainsAny(name, ".~") {
			continue
		}
		position := len(binaries)
		if name == defaultRunner {
			position = 0
		}
		binaries = slices.Insert(binaries, position, Binary{Name: name, Path: filepath.Join(dir, entry.Name())})
	}
	if len(binaries) == 0 {
		return nil, envelope.NotFound.Errorf("there is no %s%s in %s\nhint: install the runners beside sandwitness, as \"make install\" does",
			binaryPrefix, defaultRunner, dir)
	}
	return binaries, nil
}

// find returns the binary with the given name.
func find(binaries []Binary, name string) (Binary, error) {
	names := envelope.Map(binaries, func(binary Binary) string { return binary.Name })
	if i := slices.Index(names, name); i >= 0 {
		return binaries[i], nil
	}
	return Binary{}, envelope.NotFound.Errorf("there is no runner %q\nhint: %s", name, document.Suggest(name, names))
}
