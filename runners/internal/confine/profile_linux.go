package confine

import (
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
)

// compile prints the warnings, as a misspelled deny denies nothing. It keeps in source all that it read.
func (r *request) compile(source *linux.Source) (*sbpl.Profile, error) {
	sources, err := r.sources()
	if err != nil {
		return nil, failure{exitBadProfile, err}
	}
	*source = linux.Source{Profile: sources, Params: r.params, Fallbacks: host.Fallbacks(), Imports: map[linux.Import]sbpl.Source{}}
	find := func(from, name string) (string, []byte, error) {
		file, text, err := r.find(from, name)
		if err == nil {
			source.Imports[linux.Import{From: from, Name: name}] = sbpl.Source{Name: file, Text: text}
		}
		return file, text, err
	}
	profile, err := sbpl.Compile(sources, sbpl.Options{Params: source.Params, Fallbacks: source.Fallbacks, OS: host.OS(), Import: find})
	if err != nil {
		return nil, failure{exitBadProfile, err}
	}
	r.warn(profile)
	return profile, nil
}
