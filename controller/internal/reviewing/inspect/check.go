// Package inspect answers questions about a policy from its model alone. Its
// types are the data of the "check" and "explain" envelopes.
package inspect

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

type text = envelope.Text

// A Checkup is the data of a "check" envelope.
type Checkup struct {
	Files []string `json:"files"`
	// Cell is set if this is a cell of a specimen's matrix.
	Cell   string `json:"cell,omitempty"`
	Format string `json:"format"`
	OS     string `json:"os"`
	// Rules counts one for each operation that a rule names. It is nil if the
	// policy does not compile.
	Rules          *int              `json:"rules"`
	Findings       []Finding         `json:"findings"`
	Params         map[string]string `json:"params"`
	ParamsMissing  []string          `json:"params_missing"`
	ParamsUnused   []string          `json:"params_unused"`
	ParamsOptional []string          `json:"params_optional"`
	Imports        []Import          `json:"imports"`
	// Enforcement is how this machine would hold the policy. It is nil if that was
	// not asked, or if it cannot, and then EnforcementError says why.
	Enforcement      *evidence.Enforcement `json:"enforcement"`
	EnforcementError text                  `json:"enforcement_error"`

	// isSettings is set for an agent's settings.
	isSettings bool
}

// A Finding is an error or a warning.
type Finding struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	File     text   `json:"file"`
	Line     *int   `json:"line"`
	Column   *int   `json:"column"`
	Message  string `json:"message"`
	Hint     text   `json:"hint"`
	Excerpt  text   `json:"excerpt"`
	// Cell is the first other cell that has it, if the checkup's own policy does not.
	Cell string `json:"cell,omitempty"`

	// Diagnostic is what the other fields were taken from.
	Diagnostic diag.Diagnostic `json:"-"`
}

// An Import is a file that From asked for as Name.
type Import struct {
	Name    string `json:"name"`
	From    string `json:"from"`
	File    string `json:"file"`
	SHA256  string `json:"sha256"`
	StandIn bool   `json:"stand_in"`
}

func hashed(i sbpl.Import) Import {
	return Import{Name: i.Name, From: i.From, File: i.File, SHA256: fmt.Sprintf("%x", sha256.Sum256(i.Text)), StandIn: i.StandIn}
}

// Check reports on a policy, whether or not it compiled.
func Check(p *format.Policy) *Checkup {
	checkup := &Checkup{
		Files:          p.Document.Files,
		Format:         p.Format.Name,
		OS:             p.Environment.OS,
		Findings:       envelope.Map(p.Lint(), finding),
		Params:         p.Params,
		ParamsMissing:  envelope.List(p.ParamsMissing),
		ParamsUnused:   envelope.List(p.ParamsUnused),
		ParamsOptional: envelope.List(p.ParamsOptional),
		Imports:        envelope.Map(p.Imports, hashed),
		isSettings:     p.Settings != nil,
	}
	if p.Model != nil {
		checkup.Rules = new(len(p.Model.Rules()))
	}
	return checkup
}

// CheckVariants reports on the first variant that does not compile, or else the first with a model,
// and adds what is found only in the others. It returns that variant too, and nil if none has a model.
func CheckVariants(variants []load.Variant) (*Checkup, load.Variant) {
	modelled := slices.DeleteFunc(slices.Clone(variants), func(v load.Variant) bool { return v.Policy == nil })
	if len(modelled) == 0 {
		return nil, variants[0]
	}
	chosen := modelled[max(0, slices.IndexFunc(modelled, func(v load.Variant) bool { return v.Err != nil }))]
	checkup := Check(chosen.Policy)
	checkup.Cell = chosen.Cell
	type key struct {
		code string
		at   diag.Position
	}
	// A message may quote a parameter, so one mistake is known by its place.
	seen := map[key]bool{}
	for _, f := range checkup.Findings {
		seen[key{f.Code, f.Diagnostic.Pos}] = true
	}
	for _, v := range modelled {
		if v.Policy == chosen.Policy {
			continue
		}
		for _, d := range v.Policy.Lint() {
			if k := (key{d.Code, d.Pos}); !seen[k] {
				f := finding(d)
				f.Cell, seen[k] = v.Cell, true
				checkup.Findings = append(checkup.Findings, f)
			}
		}
	}
	return checkup, chosen
}

// Judge drops the findings that have an ignored code, and fails if what is left does not pass.
// An error fails an agent's settings. A profile that compiles fails only if strict is set.
func (c *Checkup) Judge(ignored []string, strict bool) error {
	if c.Rules == nil {
		return nil // Its error is no finding to ignore, and the caller has it.
	}
	c.Findings = slices.DeleteFunc(c.Findings, func(f Finding) bool { return slices.Contains(ignored, f.Code) })
	switch {
	case strict && len(c.Findings) > 0:
		return envelope.ExpectationFailed.Errorf("the policy has findings, and --strict allows none")
	case c.isSettings && slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Diagnostic.Severity == diag.Error }):
		return envelope.ExpectationFailed.Errorf("the settings have an error")
	}
	return nil
}

func finding(f diag.Diagnostic) Finding {
	return Finding{
		Code: f.Code, Severity: string(f.Severity),
		File: text(f.Pos.File), Line: envelope.Nonzero(f.Pos.Line), Column: envelope.Nonzero(f.Pos.Column),
		Message: f.Message, Hint: text(f.Hint), Excerpt: text(f.Excerpt), Diagnostic: f,
	}
}
