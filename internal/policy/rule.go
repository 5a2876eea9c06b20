package policy

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// A Verdict is a policy's answer. The zero value denies.
type Verdict uint8

// The verdicts. Unknown means that the answer turns on something that the model
// cannot evaluate; whoever enforces a policy treats it as Deny.
const (
	Deny Verdict = iota
	Allow
	Unknown

	verdictCount
)

func (v Verdict) String() string {
	return [...]string{Deny: "deny", Allow: "allow", Unknown: "unknown"}[min(v, Unknown)]
}

// An Operation is what a rule is about, in its own language's words, such as
// "file-read-data" or "file-read*".
type Operation string

// A Rule gives a verdict for one operation. A form that lists several
// operations becomes one Rule for each.
type Rule struct {
	Verdict   Verdict
	Operation Operation
	// Filter is nil for an unfiltered rule.
	Filter    Filter
	Modifiers Modifiers
	// Pos is empty for a built-in verdict.
	Pos     diag.Position
	EndLine int
	// Text is the rule as it is shown to a person.
	Text string
	// Source is set if the rule is what another, for an [Alias], means for files.
	Source *Rule
}

// Modifiers say what else happens when a rule decides. They never alter which
// rule that is.
type Modifiers struct {
	// Errno and Signal are names, such as "EACCES" and "SIGUSR1".
	Errno, Signal            string
	Report, NoLog, NoSandbox bool
	Message                  string
	// MessageFilter is the source of the rules for messages on a connection that the rule allows.
	MessageFilter string
}

// A Decision is a verdict with the rule that gave it.
type Decision struct {
	Verdict Verdict
	// Rule is never nil. When the verdict is Unknown it is the rule in doubt.
	Rule *Rule
	// Operation is the one asked about; Rule may name a wildcard above it.
	Operation Operation
	// Why is set when the verdict is Unknown or turns on letter case alone.
	Why string
}

func builtinRule(verdict Verdict, op Operation) *Rule {
	text := fmt.Sprintf("(%s %s) ; built in", verdict, op)
	return &Rule{Verdict: verdict, Operation: op, Text: text}
}
