package load

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/spelling"
	"github.com/sandwitness/sandwitness/specimens/apps"
)

// Builtin returns the text of a built-in profile or part, such as builtin:agent or
// builtin:common/base. No file can take the place of one.
func Builtin(name string) ([]byte, error) {
	text, err := apps.Files.ReadFile(strings.TrimPrefix(name, sbpl.BuiltinPrefix) + ".sb")
	if err == nil {
		return text, nil
	}
	profiles, _ := fs.Glob(apps.Files, "*.sb") // Only a malformed pattern fails.
	parts, _ := fs.Glob(apps.Files, "common/*.sb")
	var names []string
	for _, file := range append(profiles, parts...) {
		names = append(names, sbpl.BuiltinPrefix+strings.TrimSuffix(file, ".sb"))
	}
	if near := spelling.Nearest(strings.TrimSuffix(name, ".sb"), names); near != "" {
		return nil, fmt.Errorf("no built-in profile has that name; did you mean %s?", near)
	}
	return nil, errors.New(`no built-in profile has that name; "sandwitness app list" shows them`)
}

// findForBuiltin finds a file that a built-in imports, which is system.sb. A built-in
// is in no folder, so only the import paths are searched, and never the working directory.
func findForBuiltin(env format.Environment, name string) (file string, text []byte, err error) {
	for _, dir := range env.ImportPaths {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(env.Dir, dir)
		}
		if file, text, err = env.Import("", filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return file, text, err
		}
	}
	return NoFiles("", name)
}
