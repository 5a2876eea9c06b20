package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// noTarget is the kind of a question about an operation alone.
const noTarget = "none"

// A VacuousError refuses a question whose answer would say nothing about any real call.
// Such a question misses the rules that real calls meet, and falls to the default.
type VacuousError struct{ Reason, Hint string }

func (e *VacuousError) Error() string { return e.Reason + "\nhint: " + e.Hint }

// checkRealistic refuses an answered question that no real call could ask.
func (p *Policy) checkRealistic(operation Operation, a *Answer) error {
	if a.Resolution != nil {
		if err := p.CheckPath(a.Question.Target); err != nil {
			return err
		}
	}
	kind := a.Question.Kind
	calls := slices.DeleteFunc(p.callsUnder(operation.Like), func(call policy.Operation) bool { return !call.Takes(kind) })
	if operation.Kinds != nil && kind != noTarget && !slices.Contains(operation.Kinds, kind) || len(calls) == 0 {
		return wrongKind(operation, kind)
	}
	if !operation.Like.IsWildcard() {
		return nil
	}
	for _, call := range calls {
		if verdict := p.Model.Decide(call, &a.Subject).Verdict; verdict != a.Verdict {
			return &VacuousError{
				Reason: fmt.Sprintf("no real call asks about %s itself: its answer is %s, but that of %s, which it covers, is %s",
					operation.Name, a.Verdict, call, verdict),
				Hint: fmt.Sprintf("ask about one operation, such as %s", call),
			}
		}
	}
	return nil
}

func wrongKind(operation Operation, kind string) error {
	kinds := operation.Kinds
	if kinds == nil {
		kinds, _ = operation.Like.Kinds()
	}
	hint := "ask with no target, which is the kind none"
	if len(kinds) > 0 {
		hint = "use one of its kinds: " + strings.Join(kinds, ", ")
	}
	return &VacuousError{Reason: fmt.Sprintf("no real call asks about %s with a target of kind %s", operation.Name, kind), Hint: hint}
}

// callsUnder lists the operations that a wildcard covers and that real calls ask about.
// Any other operation stands for itself.
func (p *Policy) callsUnder(wildcard policy.Operation) []policy.Operation {
	if !wildcard.IsWildcard() {
		return []policy.Operation{wildcard}
	}
	var calls []policy.Operation
	for _, name := range sbpl.Operations() {
		call := policy.Operation(name)
		for above, ok := p.Model.Parent(call); ok && !call.IsWildcard(); above, ok = p.Model.Parent(above) {
			if above == wildcard {
				calls = append(calls, call)
			}
		}
	}
	if len(calls) == 0 {
		return []policy.Operation{wildcard} // what it covers has not been published
	}
	return calls
}

// exception finds [Answer.Exception]. It leaves out operations whose targets a question cannot spell.
func (p *Policy) exception(operation Operation, a *Answer) *policy.Rule {
	if !a.Subject.Bare {
		return nil
	}
	for _, call := range p.callsUnder(operation.Like) {
		if kinds, _ := call.Kinds(); len(kinds) > 0 {
			if rule := p.Model.Exception(call); rule != nil {
				return rule
			}
		}
	}
	return nil
}
