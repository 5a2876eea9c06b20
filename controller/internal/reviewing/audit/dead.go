package audit

import (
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
}

// deadDenies includes those of which exec only warns: a policy may run with them, but is not shown to hold.
func deadDenies(v load.Variant) (dead []DeadDeny) {
	for _, d := range v.Policy.DeadDenies() {
		d.Severity = diag.Error
		dead = append(dead, DeadDeny{Cell: v.Cell, Code: d.Code, File: d.Pos.File, Line: d.Pos.Line, Message: d.Message, Hint: d.Hint, Diagnostic: d})
	}
	return dead
}
