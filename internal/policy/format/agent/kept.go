package agent

import (
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Skipped says that the tool applies none of the rules that a key has so far. The model keeps
// their meaning, and "diff" and proofs look at both.
func (b *Builder) Skipped(key Key) {
	for _, rule := range b.rules {
		if rule.Pos == key.Pos && rule.Text == key.Text {
			b.kept[rule] = policy.Any{}
		}
	}
}

// DenyInPart is [Builder.Deny] for a rule that the tool applies only to what kept matches.
func (b *Builder) DenyInPart(key Key, filter, kept policy.Filter, operations ...policy.Operation) {
	first := len(b.rules)
	b.Deny(key, filter, operations...)
	for _, rule := range b.rules[first:] {
		b.kept[rule] = kept
	}
}

// keptModel returns nil if the tool keeps to every rule.
func (b *Builder) keptModel() *policy.Policy {
	if len(b.kept) == 0 {
		return nil
	}
	var rules []*policy.Rule
	for _, rule := range b.rules {
		own := *rule
		if filter, isPartial := b.kept[rule]; isPartial {
			own.Filter = filter
		}
		rules = append(rules, &own)
	}
	return sbpl.Model(rules, b.OS())
}
