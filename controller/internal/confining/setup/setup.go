// Package setup finds how the user's tools are really set up, and hands that to a profile as
// parameters. A profile gets a parameter only if it reads it, and must also work without it.
//
// Two rules bind every provider. It starts no program, which would be slow, and might run
// what a confined program planted. And what a confined program can write never widens the
// next run, so a path is followed with [Run.Trusted].
package setup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A provider finds some parameters, and the variables that go with them.
type provider struct {
	// params are those that it may set. It is called if the profile reads any of them.
	params []string
	supply func(Run, *Supplied) error
}

// providers are called in this order.
var providers = []provider{
	{params: []string{"OWN_TMPDIR"}, supply: ownTempDir}, // before any other puts a file there
	{params: []string{"CACHE", "TOOL_SETTINGS", "HIDDEN_SETTINGS", "GO_DOWNLOADS"}, supply: cachesAndSettings},
	{params: []string{"AGENT_STATE", "AGENT_SETTINGS", "AGENT_LOGIN", "AGENT_LOGIN_FOLDER"}, supply: agentState},
	{params: []string{"NAMED_PORTS"}, supply: namedPorts},
	{params: []string{"REMOTE_PORTS"}, supply: remotePorts},
	gitAccess,
	gitGuard,
	{params: []string{"HOME_SETTING_PLACES"}, supply: supplyHomeSettingPlaces},
	{params: []string{"CREDENTIAL_PLACES"}, supply: supplyCredentialPlaces},
	{params: []string{"DOTENV_PLACES"}, supply: supplyDotenvPlaces},
	{params: []string{"DOTENV_HIDDEN"}, supply: supplyDotenvHidden},
	{params: []string{"CLONE_SETTINGS"}, supply: supplyCloneSettings},
	{params: []string{"UNASKED_PLACES"}, supply: supplyUnaskedPlaces},
}

// searchers are providers that change no file, and supply only parameters that no other
// does. They are slow, so they run beside the others.
var searchers = []provider{
	{params: []string{"PROGRAM_FILES"}, supply: programFiles},
	{params: []string{"TOOLS"}, supply: toolchains},
}

// Supplied is what a run is to be given.
type Supplied struct {
	Params map[string]string
	// Env holds variables to set, as NAME=VALUE.
	Env []string
	// PassEnv names secret variables of the caller that the program is to keep.
	PassEnv []string
	// Program, if set, is executed in place of the run's own, and goes on to run that.
	Program string
	// Notes are sentences to show the user on stderr.
	Notes []string
	// DirNotes are the same, but about the working directory, which they do not name.
	DirNotes []string
}

// Supply finds those of the wanted parameters that it knows.
func Supply(run Run, wanted []string) (Supplied, error) {
	var found Supplied
	run.project = sync.OnceValue(run.listProject)
	// The searchers must not take the cache that is made meanwhile for that of an earlier run.
	before := run
	before.isFirst = !exists(projectIn(run.cacheStore(), run.Dir))
	searched := make(chan error)
	go func() {
		var err error
		found, err = supplyFrom(searchers, before, wanted)
		searched <- err
	}()
	supplied, err := supplyFrom(providers, run, wanted)
	if err := cmp.Or(<-searched, err); err != nil {
		return Supplied{}, err
	}
	maps.Copy(supplied.Params, found.Params)
	return supplied, nil
}

func supplyFrom(providers []provider, run Run, wanted []string) (Supplied, error) {
	supplied := Supplied{Params: map[string]string{}}
	for _, p := range providers {
		if slices.ContainsFunc(p.params, func(name string) bool { return slices.Contains(wanted, name) }) {
			if err := p.supply(run, &supplied); err != nil {
				return Supplied{}, err
			}
		}
	}
	for name := range supplied.Params {
		if !slices.Contains(wanted, name) {
			delete(supplied.Params, name)
		}
	}
	return supplied, nil
}

// add appends to a parameter that is a list, which has a line for each entry.
func (s *Supplied) add(param string, entries ...string) error {
	for _, entry := range entries {
		switch list := s.Params[param]; {
		case strings.Contains(entry, "\n"):
			return fmt.Errorf("cannot give %q to the profile as %s, as it holds a line break\nhint: rename it", entry, param)
		case entry == "" || slices.Contains(strings.Split(list, "\n"), entry):
		case list == "":
			s.Params[param] = entry
		default:
			s.Params[param] = list + "\n" + entry
		}
	}
	return nil
}

func (s *Supplied) setenv(name, value string) {
	s.Env = slices.DeleteFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	s.Env = append(s.Env, name+"="+value)
}

func (s *Supplied) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}
