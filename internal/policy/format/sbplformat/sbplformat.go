// Package sbplformat is the format of macOS's sandbox profiles.
package sbplformat

import (
	"errors"
	"maps"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/review/lint"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Format recognises no file, as it is what any other is taken for.
var Format = format.Format{Name: format.SBPL, Compile: compile, Lint: check}

func compile(p *format.Policy) error {
	env := &p.Environment
	options := sbpl.Options{Params: p.Params, Fallbacks: env.Fallbacks, OS: env.OS, Import: env.Import, Entitlements: env.Entitlements}
	options.Trial = env.Trial
	if env.Work != "" {
		options.Implicit = map[string]string{"WORK": env.Work}
	}
	profile, err := sbpl.Compile(p.Document.Sources, options)
	if fault, ok := errors.AsType[*sbpl.Error](err); ok {
		p.Imports, p.ParamsMissing, p.ParamMistyped = fault.Imports, fault.ParamsMissing, fault.ParamMistyped
		p.ParamsOptional = fault.ParamsOptional
		maps.Copy(p.Params, fault.Fallbacks)
	}
	if err != nil {
		return err
	}
	p.Model, p.Profile, p.Imports, p.Diagnostics = profile.Policy, profile, profile.Imports, profile.Warnings
	p.Params, p.ParamsUnused, p.ParamsOptional = profile.Params, profile.ParamsUnused, profile.ParamsOptional
	return nil
}

func check(p *format.Policy) []diag.Diagnostic { return lint.Check(p.Profile, p.Place()) }
