package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/review"
)

// Settings is what a tool's settings file says besides its rules.
type Settings struct {
	// Traps are the findings that only "check" prints.
	Traps []diag.Diagnostic
	// Dead are the denies that protect nothing. No program is run under one that is an error.
	Dead []diag.Diagnostic
	// Unmodelled are the keys that bear on confinement and that no rule stands for.
	Unmodelled []Unmodelled
	// Kept, unless it is nil, is the model less what the tool is known not to keep to on this system.
	Kept *policy.Policy
	// Escapes are the settings that let a command run with no sandbox.
	Escapes []string
	// Outside are the keys, such as hooks, that may have the tool itself start a program.
	Outside []string
	// Unconfined is set if there is no sandbox at all.
	Unconfined bool
	// HidesVariable, if set, reports whether a variable is kept from the program's environment.
	HidesVariable func(name string) bool
}

// An Unmodelled is a setting that no rule stands for, such as a command that may leave the sandbox.
type Unmodelled struct {
	Pos diag.Position
	// Text has the key and the value. Two settings with the same text mean the same.
	Text   string
	Effect Effect
	// Beside is set if it bears on what the agent does, and not on what a confined program can do.
	Beside bool
}

// An Effect is what an unmodelled setting does to the sandbox.
type Effect uint8

// The effects.
const (
	Changes Effect = iota // in a way that is not known
	Loosens
	Tightens
)

func (p *Policy) unmodelled() []Unmodelled {
	if p.Settings == nil {
		return nil
	}
	return p.Settings.Unmodelled
}

// kept returns the model of what the policy's own tool enforces.
func (p *Policy) kept() *policy.Policy {
	if p.Settings == nil || p.Settings.Kept == nil {
		return p.Model
	}
	return p.Settings.Kept
}

// compareKept adds the new access that the settings do not mean to give, and that their tool gives.
func compareKept(before, after *Policy, comparer *review.Comparer, found *review.Difference) {
	if before.kept() == before.Model && after.kept() == after.Model {
		return
	}
	inTool, meant := comparer.Profiles(before.kept(), after.kept()), found.Changes
	for _, doubt := range inTool.Doubts {
		found.Doubt("%s", doubt)
	}
	for _, change := range inTool.Changes {
		isListed := func(c review.Change) bool {
			return c.Widens() && c.Operation == change.Operation && c.From.Rule.Pos == change.From.Rule.Pos && c.To.Rule.Pos == change.To.Rule.Pos
		}
		if change.Widens() && !slices.ContainsFunc(meant, isListed) {
			change.Conditions = append([]string{`the tool itself enforces it, and skips a glob or a part of one, as "check" explains`}, change.Conditions...)
			found.Changes = append(found.Changes, change)
		}
	}
}

// compareUnmodelled doubts a comparison if an unmodelled setting has changed, unless that can only tighten.
func compareUnmodelled(before, after *Policy, found *review.Difference) {
	// Whatever a new sandbox's keys are, it allows no more than having none did.
	startsConfining := before.Settings != nil && before.Settings.Unconfined && (after.Settings == nil || !after.Settings.Unconfined)
	note := func(settings, others []Unmodelled, what, doing string, harmless Effect) {
		for _, s := range settings {
			switch {
			case slices.ContainsFunc(others, func(other Unmodelled) bool { return other.Text == s.Text }):
			case startsConfining && !s.Beside:
			case s.Effect == harmless:
				found.Assumed = append(found.Assumed, fmt.Sprintf("%s %s allows nothing new", doing, s.Text))
			default:
				found.Doubt("%s: %s %s, which may allow more than the model shows", s.Pos, s.Text, what)
			}
		}
	}
	note(after.unmodelled(), before.unmodelled(), "is new", "adding", Tightens)
	note(before.unmodelled(), after.unmodelled(), "is gone", "removing", Loosens)
}

// Environ returns the variables, of those given as NAME=VALUE, that a confined program may have.
func (p *Policy) Environ(all []string) []string {
	if p == nil || p.Settings == nil || p.Settings.HidesVariable == nil {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return p.Settings.HidesVariable(name)
	})
}
