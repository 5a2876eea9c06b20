package format

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// AsProfile writes a model that is in SBPL's operations as a profile, which needs no file,
// parameter or look-up. The profile denies wherever the model's answer is unknown.
func (p *Policy) AsProfile() Document {
	var text strings.Builder
	text.WriteString("(version 1)\n")
	for _, rule := range p.Model.Rules() {
		if pattern, isEntry := rule.HostPattern(); isEntry {
			text.WriteString(policy.HostRule(rule.Verdict, pattern).Text + "\n")
			continue
		}
		filter, canMatch := settle(rule.Filter, rule.Verdict != policy.Allow)
		if !canMatch {
			continue
		}
		if filter == nil && rule.Filter != nil {
			filter = policy.All{} // An unfiltered rule would lose to every filtered one.
		}
		text.WriteString(string(syntax.Rule(rule.Verdict, rule.Operation, syntax.Filter(filter))) + "\n")
	}
	name := p.Document.Sources[0].Name + "#sbpl"
	return Document{Format: SBPL, Sources: []sbpl.Source{{Name: name, Text: []byte(text.String())}}}
}

// settle takes each part of a filter that cannot be evaluated to match, or not to.
// A nil filter that can match matches everything.
func settle(filter policy.Filter, doubtMatches bool) (settled policy.Filter, canMatch bool) {
	switch f := filter.(type) {
	case policy.Opaque:
		return nil, doubtMatches
	case policy.Not:
		inner, canMatch := settle(f.Filter, !doubtMatches)
		if inner == nil {
			return nil, !canMatch
		}
		return policy.Not{Filter: inner}, true
	case policy.All:
		var parts policy.All
		for _, part := range f {
			if part, canMatch := settle(part, doubtMatches); !canMatch {
				return nil, false
			} else if part != nil {
				parts = append(parts, part)
			}
		}
		if parts == nil {
			return nil, true
		}
		return parts, true
	case policy.Any:
		var parts policy.Any
		for _, part := range f {
			if part, canMatch := settle(part, doubtMatches); part != nil {
				parts = append(parts, part)
			} else if canMatch {
				return nil, true
			}
		}
		if parts == nil {
			return nil, false
		}
		return parts, true
	}
	return filter, true
}
