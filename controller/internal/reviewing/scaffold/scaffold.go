// Package scaffold writes a first specimen for a policy, with a probe on each side
// of each rule. Its expectations are the model's, for a run to confirm.
package scaffold

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

const work = format.PlaceholderWork

// A plan is a specimen in the making.
type plan struct {
	*format.Policy
	lookup policy.PathLookup
	// roots are the folders under work that the policy names.
	roots    []string
	fixtures fixtures
	steps    []step
	// notes name the rules that have no step.
	notes []string
}

// A step is a probe with the reasons that it is there.
type step struct {
	probe
	comments []string
}

// Specimen returns a specimen for the policy in paths, to be kept in dir.
func Specimen(paths []string, options format.Environment, dir string) ([]byte, error) {
	loaded, err := compile(paths, options)
	if err != nil {
		return nil, err
	}
	p := &plan{Policy: loaded, lookup: host.LookupFor(loaded.Environment.OS), fixtures: fixtures{work: policy.Directory}}
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		p.addRoot(p.Params[name])
	}
	if p.Pledge != nil {
		p.probePledge()
	} else {
		p.probeProfile()
	}
	return p.marshal(dir)
}

// Save writes a new file, and never over one that exists.
func Save(name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		_, err = file.Write(text)
		if err = errors.Join(err, file.Close()); err != nil {
			_ = os.Remove(name) // It is ours, and the first error says more.
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the specimen: %w", err)
	}
	return nil
}

// load gives a folder under work to each parameter that would otherwise be
// missing, or name one of the user's own folders.
func compile(paths []string, options format.Environment) (*format.Policy, error) {
	params := map[string]string{}
	for name, value := range options.Params {
		params[name] = strings.ReplaceAll(value, "${WORK}", work)
	}
	options.Params = params
	for {
		loaded, err := load.Files(paths, options)
		if loaded == nil {
			return nil, err
		}
		before := len(params)
		for _, name := range slices.Concat(loaded.ParamsMissing, []string{"HOME", "CWD", "TMPDIR"}) {
			_, given := params[name]
			if _, written := loaded.Document.Params[name]; !given && !written {
				params[name] = work + "/" + url.PathEscape(strings.ToLower(name))
			}
		}
		if len(params) > before {
			continue
		}
		for _, name := range loaded.ParamsUnused {
			delete(loaded.Params, name)
		}
		if loaded.Pledge != nil {
			loaded.Params = nil
		}
		return loaded, err
	}
}

func (p *plan) addRoot(name string) {
	if name = filepath.Clean(name); inWork(name) && !slices.Contains(p.roots, name) {
		p.roots = append(p.roots, name)
		p.fixtures.add(name, policy.Directory)
	}
}

// add appends a step, or if the plan has it already, names the rule that decides it.
func (p *plan) add(next probe, comment string) {
	if i := slices.IndexFunc(p.steps, func(s step) bool { return s.question == next.question }); i >= 0 {
		if s := &p.steps[i]; !slices.Contains(s.comments, comment) && comment == cite(next.decision.Rule) {
			s.comments = append(s.comments, comment)
		}
		return
	}
	p.fixtures.add(next.value, next.vnode)
	p.steps = append(p.steps, step{next, []string{comment}})
}

func cite(rule *policy.Rule) string {
	if rule.Pos.Line == 0 {
		return rule.Text
	}
	return fmt.Sprintf("%s:%d: %s", filepath.Base(rule.Pos.File), rule.Pos.Line, rule.Text)
}
