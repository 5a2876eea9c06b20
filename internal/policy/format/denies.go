package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/review/lint"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Place returns what lint needs to know of the environment.
func (p *Policy) Place() lint.Place {
	variables := map[string]string{}
	maps.Copy(variables, p.Environment.Fallbacks)
	maps.Copy(variables, p.Params)
	return lint.Place{OS: p.Environment.OS, Lookup: p.Environment.Lookup, Dir: p.Environment.Dir, Variables: variables}
}

// DeadDenies returns the denies that protect nothing, as [lint.DeadDenies] does, in any format.
func (p *Policy) DeadDenies() []diag.Diagnostic { return p.denies(lint.DeadDenies) }

// MistakenDenies is the quicker part of DeadDenies, and all that [Policy.Refusal] needs.
func (p *Policy) MistakenDenies() []diag.Diagnostic { return p.denies(lint.MistakenDenies) }

func (p *Policy) denies(search func(*sbpl.Profile, lint.Place) []diag.Diagnostic) []diag.Diagnostic {
	switch {
	case p.Model == nil:
		return nil
	case p.Settings != nil:
		return p.Settings.Dead
	case p.Pledge == nil:
		dead := search(cmp.Or(p.Profile, &sbpl.Profile{Policy: p.Model}), p.Place())
		return slices.DeleteFunc(dead, func(d diag.Diagnostic) bool { return sbpl.IsApplesFile(d.Pos.File) })
	case p.Document.Pledge != nil:
		return lint.DeadUnveils(p.Document.Pledge, p.Pledge, p.Place())
	}
	return nil
}

// Refusal returns the reason not to run a program under a policy with these dead denies, or nil.
func (p *Policy) Refusal(dead []diag.Diagnostic) error {
	var lines []string
	for _, d := range dead {
		// macOS either has the operation, and enforces the deny, or else refuses the profile itself.
		leftToMacOS := d.Code == sbpl.UnknownOperation && p.Environment.OS == "macos"
		if d.Severity == diag.Error && !leftToMacOS {
			lines = append(lines, fmt.Sprintf("%s: %s [%s]", d.Pos, d.Message, d.Code), "hint: "+d.Hint)
		}
	}
	if lines == nil {
		return nil
	}
	if p.Profile != nil {
		lines = append(lines, fmt.Sprintf(`To run it as it is, put "; sandwitness:ignore %s" above the rule.`, dead[0].Code))
	}
	return diag.Errorf(diag.DeadDeny, diag.Position{}, "%s", strings.Join(lines, "\n"))
}
