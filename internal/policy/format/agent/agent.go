// Package agent builds the model of a coding agent's sandbox settings. A format reads its
// file, calls a [Builder] for each key, and ends with [Builder.Finish].
//
// The model is in SBPL's operations and has its precedence. Among the rules that have a
// filter and name the same operation the latest wins, so a format adds the weakest first.
package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// The operations that settings speak of.
const (
	Read    policy.Operation = "file-read*"
	Write   policy.Operation = "file-write*"
	Connect policy.Operation = "network-outbound"
	// Serve is binding, listening and accepting.
	Serve policy.Operation = "network-inbound"
)

// The codes of the findings that the formats share.
const (
	UnmodelledKey = "unmodelled_key"
	UnknownKey    = "unknown_key"
	NotConfined   = "not_confined"
)

// A Key is where a rule comes from.
type Key struct {
	// Pos is empty for what the tool does whatever the file says.
	Pos diag.Position
	// Text is the key with its value, such as: filesystem.denyRead: "~/.ssh".
	Text string
}

// BuiltIn returns the key of a rule that the tool adds by itself.
func BuiltIn(what string) Key { return Key{Text: "built in: " + what} }

// A Builder collects the rules and the findings of one policy.
type Builder struct {
	// Settings takes what the methods do not cover.
	Settings format.Settings

	policy *format.Policy
	rules  []*policy.Rule
	// kept has, for a rule that the tool does not apply in full, what it does apply it to.
	kept map[*policy.Rule]policy.Filter
	// used holds the parameters that were asked for, and fault the first error.
	used  map[string]string
	fault *diag.Diagnostic
}

// New starts a model in which a program can run, and has no file and no network.
func New(p *format.Policy) *Builder {
	b := &Builder{policy: p, kept: map[*policy.Rule]policy.Filter{}, used: map[string]string{}}
	b.addBaseline()
	return b
}

// OS is the system that the model is for.
func (b *Builder) OS() string { return b.policy.Environment.OS }

// Allow adds a rule for each operation. A nil filter makes it the operation's default.
func (b *Builder) Allow(key Key, filter policy.Filter, operations ...policy.Operation) {
	b.add(policy.Allow, key, filter, operations)
}

// Deny is as [Builder.Allow].
func (b *Builder) Deny(key Key, filter policy.Filter, operations ...policy.Operation) {
	b.add(policy.Deny, key, filter, operations)
}

func (b *Builder) add(verdict policy.Verdict, key Key, filter policy.Filter, operations []policy.Operation) {
	for _, operation := range operations {
		b.rules = append(b.rules, &policy.Rule{Verdict: verdict, Operation: operation, Filter: filter, Pos: key.Pos, EndLine: key.Pos.Line, Text: key.Text})
	}
}

// Perhaps returns a filter that may or may not match, within a scope that may be nil. With it, an
// allow or a deny makes the answers that it would change unknown, and they are enforced as
// denials. To "diff", two such filters are the same if they have the same name.
func Perhaps(name, why string, scope policy.Filter) policy.Filter {
	doubt := policy.Opaque{Text: name, Why: why}
	if scope == nil {
		return doubt
	}
	return policy.All{scope, doubt}
}

// Unmodelled notes a key that bears on confinement and that no rule stands for, so that "diff" sees it change.
func (b *Builder) Unmodelled(key Key, effect format.Effect) {
	b.Settings.Unmodelled = append(b.Settings.Unmodelled, format.Unmodelled{Pos: key.Pos, Text: key.Text, Effect: effect})
}

// Beside has "diff" see a setting that changes nothing in a confined command's rules, and that holds with no sandbox too.
func (b *Builder) Beside(key Key, effect format.Effect) {
	b.Settings.Unmodelled = append(b.Settings.Unmodelled, format.Unmodelled{Pos: key.Pos, Text: key.Text, Effect: effect, Beside: true})
}

// Escape notes a way for a command to run with no sandbox, so that no claim counts as proved.
func (b *Builder) Escape(key Key) { b.Settings.Escapes = append(b.Settings.Escapes, key.Text) }

// Unconfined drops the rules so far and allows everything. The caller must add a finding that says so.
func (b *Builder) Unconfined(key Key) {
	b.rules, b.Settings.Unconfined = nil, true
	b.Allow(key, nil, "default", "file-write-setugid", "job-creation")
}

// Warn adds a warning that every command prints.
func (b *Builder) Warn(key Key, code, message, hint string) {
	b.policy.Diagnostics = append(b.policy.Diagnostics, finding(diag.Warning, key, code, message, hint))
}

// Trap adds a warning that only "check" prints.
func (b *Builder) Trap(key Key, code, message, hint string) {
	b.Settings.Traps = append(b.Settings.Traps, finding(diag.Warning, key, code, message, hint))
}

// Dead reports a deny that protects nothing. An error fails "check" and "audit", and "exec" refuses the policy.
func (b *Builder) Dead(severity diag.Severity, key Key, code, message, hint string) {
	b.Settings.Dead = append(b.Settings.Dead, finding(severity, key, code, message, hint))
}

func finding(severity diag.Severity, key Key, code, message, hint string) diag.Diagnostic {
	return diag.Diagnostic{Code: code, Severity: severity, Pos: key.Pos, Message: message, Hint: hint}
}

// Folder returns the physical path in the parameter CWD, HOME or TMPDIR. If that is not
// given it is this process's, except that a specimen's CWD is its ${WORK}.
func (b *Builder) Folder(name string) string {
	if folder, known := b.used[name]; known {
		return folder
	}
	p := b.policy
	folder := p.Params[name]
	if name == "CWD" {
		folder = cmp.Or(folder, p.Environment.Work)
	}
	if folder = cmp.Or(folder, p.Environment.Fallbacks[name]); folder == "" {
		p.ParamsMissing = append(p.ParamsMissing, name)
		b.fail(diag.Errorf(diag.MissingParams, diag.Position{File: p.Document.Sources[0].Name}, "the settings need the parameter %s", name).
			WithHint(fmt.Sprintf("give it with -D %s=DIR", name)))
	}
	b.used[name] = p.Resolve(folder, true).Path
	return b.used[name]
}

// Param returns a parameter that is no folder, or "" if it is not given.
func (b *Builder) Param(name string) string {
	value, isGiven := b.policy.Params[name]
	if isGiven {
		b.used[name] = value
	}
	return value
}

func (b *Builder) fail(fault *diag.Diagnostic) { b.fault = cmp.Or(b.fault, fault) }

// Finish gives the policy its model.
func (b *Builder) Finish() error {
	p := b.policy
	slices.Sort(p.ParamsMissing)
	if b.fault != nil {
		return b.fault
	}
	for _, name := range slices.Sorted(maps.Keys(p.Params)) {
		if _, isUsed := b.used[name]; !isUsed {
			p.ParamsUnused = append(p.ParamsUnused, name)
		}
	}
	maps.Copy(p.Params, b.used)
	slices.SortStableFunc(b.Settings.Dead, func(x, y diag.Diagnostic) int { return cmp.Compare(x.Severity, y.Severity) })
	b.Settings.Kept = b.keptModel()
	p.Model, p.Settings = sbpl.Model(b.rules, b.OS()), &b.Settings
	return nil
}
