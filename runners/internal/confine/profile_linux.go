package confine

import (
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// compile prints the warnings, as a misspelled deny denies nothing.
func (r *request) compile() (*sbpl.Profile, error) {
	sources, err := r.sources()
	if err != nil {
		return nil, failure{exitBadProfile, err}
	}
	profile, err := sbpl.Compile(sources, sbpl.Options{Params: r.params, Fallbacks: host.Fallbacks(), OS: host.OS(), Import: r.find})
	if err != nil {
		return nil, failure{exitBadProfile, err}
	}
	r.warn(profile)
	return profile, nil
}
