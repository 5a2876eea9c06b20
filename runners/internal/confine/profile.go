//go:build linux || darwin

package confine

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// sources reads the profile. Each file is read once, so that what is enforced is
// what was compiled, and so that it may be a pipe.
func (r *request) sources() ([]sbpl.Source, error) {
	var sources []sbpl.Source
	for _, text := range r.texts {
		sources = append(sources, sbpl.Source{Name: "-p", Text: []byte(text)})
	}
	for _, name := range r.names {
		file, text, err := r.find("", name+".sb")
		if err != nil {
			return nil, fmt.Errorf("there is no profile named %q (%w); give its directory with --import-path, or use -f", name, err)
		}
		sources = append(sources, sbpl.Source{Name: file, Text: text})
	}
	for _, file := range r.files {
		text, err := host.ReadPolicy(file)
		if err != nil {
			return nil, err
		}
		sources = append(sources, sbpl.Source{Name: file, Text: text})
	}
	return sources, nil
}

func (r *request) find(from, name string) (string, []byte, error) {
	if from == "-p" {
		from = ""
	}
	file, text, err := host.Importer(r.importPaths)(from, name)
	if errors.Is(err, fs.ErrNotExist) {
		return host.SystemImporter()(from, name)
	}
	return file, text, err
}

func (r *request) warn(profile *sbpl.Profile) {
	for _, w := range profile.Warnings {
		r.say("%s:%d: warning: %s; %s", w.Pos.File, w.Pos.Line, w.Message, w.Hint)
	}
}
