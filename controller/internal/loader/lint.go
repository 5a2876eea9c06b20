package loader

import (
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/review/lint"
)

// Lint returns the policy's findings with the likely mistakes in a profile, less
// those that its comments silence.
func (p *Policy) Lint() []Finding {
	if p.profile == nil {
		return p.Findings
	}
	return envelope.Map(lint.Check(p.profile, withoutFixtures(host.LookupFor(p.OS))), diagnosed)
}

func diagnosed(d diag.Diagnostic) Finding {
	return Finding{Code: d.Code, Severity: string(d.Severity), Pos: d.Pos, Message: d.Message, Hint: d.Hint, Excerpt: d.Excerpt}
}
