package loader

import (
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/review/lint"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Lint returns the policy's findings with the likely mistakes in a profile, less
// those that its comments silence.
func (p *Policy) Lint() []Finding {
	if p.profile == nil {
		return p.Findings
	}
	return p.excerpted(lint.Check(p.profile, p.sources, withoutFixtures(host.LookupFor(p.OS))))
}

func (p *Policy) excerpted(found []lint.Finding) []Finding {
	sources := slices.Clone(p.sources)
	for _, imported := range p.profile.Imports {
		sources = append(sources, sbpl.Source{Name: imported.File, Text: imported.Text})
	}
	excerpts := sbpl.Excerpts(sources, envelope.Map(found, func(f lint.Finding) sbpl.Warning { return f.Warning }))
	var findings []Finding
	for i, f := range found {
		severity := Warning
		if f.FailsOpen {
			severity = Error
		}
		findings = append(findings, Finding{Code: f.Code, Severity: severity, Pos: f.Pos, Message: f.Message, Hint: f.Hint, Excerpt: excerpts[i]})
	}
	return findings
}
