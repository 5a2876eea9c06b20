package load

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// WithRules is [ForProgram], with fragments of SBPL laid after the policy.
// A tool's settings take them too, as their model is in SBPL's operations.
func WithRules(document format.Document, env format.Environment, fragments []sbpl.Source) (*format.Policy, error) {
	switch {
	case len(fragments) == 0:
		return ForProgram(document, env)
	case document.Format == format.Pledge:
		return nil, diag.Errorf(diag.BadRequest, diag.Position{}, "rules cannot be added to a pledge")
	case document.Format == format.SBPL:
		document.Sources = slices.Concat(document.Sources, fragments)
		return ForProgram(document, env)
	}
	p, err := ForProgram(document, env)
	if err != nil {
		return p, err
	}
	added, err := WithRules(Text(CommandLine, "(version 1)"), format.Environment{}, fragments)
	if err != nil {
		return nil, err
	}
	p.Model = p.Model.WithRules(slices.Concat(p.Model.Rules(), added.Model.Rules()))
	return p, nil
}
