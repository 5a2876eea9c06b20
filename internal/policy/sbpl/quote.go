package sbpl

import (
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// Quote is [syntax.String].
func Quote(s string) string { return string(syntax.String(s)) }

// RegexQuote is [syntax.QuoteRegex].
func RegexQuote(s string) string { return syntax.QuoteRegex(s) }

// RuleFor is [syntax.RuleFor].
func RuleFor(verdict policy.Verdict, operation policy.Operation, subject *policy.Subject) string {
	return string(syntax.RuleFor(verdict, operation, subject))
}
