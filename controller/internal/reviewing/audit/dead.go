package audit

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// A DeadDeny is a deny or a carve-out that protects nothing, so that it needs no way round.
// A trial cannot show that, as a stand-in is made at whatever path the rule spells.
type DeadDeny struct {
	Cell    string `json:"cell,omitempty"`
	Code    string `json:"code"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	Hint    string `json:"hint"`

	// Diagnostic is what the other fields were taken from.
	Diagnostic diag.Diagnostic `json:"-"`
	// inProfile is set if a comment can silence it.
	inProfile bool
}

// deadDenies includes those of which exec only warns: a policy may run with them, but is not shown to hold.
// It also includes lint's errors. Exec passes over a deny of "~/.ssh" if this user's is shut anyway, but another's may not be.
func deadDenies(v load.Variant) (dead []DeadDeny) {
	found := v.Policy.DeadDenies()
	for _, d := range v.Policy.Lint() {
		isKnown := func(known diag.Diagnostic) bool { return known.Pos == d.Pos && known.Code == d.Code }
		if d.Severity == diag.Error && !slices.ContainsFunc(found, isKnown) {
			found = append(found, d)
		}
	}
	for _, d := range found {
		d.Severity = diag.Error
		dead = append(dead, DeadDeny{
			Cell: v.Cell, Code: d.Code, File: d.Pos.File, Line: d.Pos.Line, Message: d.Message, Hint: d.Hint, Diagnostic: d, inProfile: v.Policy.Profile != nil,
		})
	}
	return dead
}
