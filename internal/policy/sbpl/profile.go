// Package sbpl compiles Seatbelt profiles to the policy model. A profile is a
// Scheme program whose allow and deny calls make rules as they are evaluated.
// The package makes no system calls: files come in through [Options.Import].
package sbpl

import (
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Source is a profile, or one fragment of it.
type Source struct {
	Name string
	Text []byte
}

// Options are what a profile is compiled with.
type Options struct {
	Params map[string]string
	// Fallbacks are parameters supplied only if the profile would fail to compile
	// for want of them, so they never change one that compiles without.
	Fallbacks map[string]string
	// Implicit parameters are always available and never reported as unused.
	Implicit map[string]string
	// OS is "linux", "macos" or "openbsd". It picks the stand-ins, and on macOS
	// paths are compared without regard to case.
	OS string
	// Import finds the file that from imports as name. If it is nil or returns
	// fs.ErrNotExist, a stand-in is used where there is one.
	Import func(from, name string) (file string, text []byte, err error)
	// Entitlements are those of the sandboxed process.
	Entitlements map[string]Entitlement
	// Trial is set by whoever explores the cases of a profile's inputs.
	Trial *Trial
}

// A Profile is the result of a compilation.
type Profile struct {
	Policy  *policy.Policy
	Imports []Import
	// Version is the first that was declared.
	Version int
	// Warnings are about what compiles but may not mean what it seems to, less those that a comment silences.
	Warnings []diag.Diagnostic
	// Texts holds each fragment and import by its name, as [Decode] returns it.
	Texts map[string]string
	// ParamsUnused were given and never asked for. ParamsOptional were asked for
	// and not given, and the profile did without them. Both are sorted.
	ParamsUnused, ParamsOptional []string
	// Params are those in effect: the given ones, and the implicit ones and
	// fallbacks that the profile used.
	Params map[string]string
	// Entitlements are the names of those that the profile tests, sorted.
	Entitlements []string
	// Trace is the argument of (trace "file").
	Trace string
}

// An Import is a file that From asked for as Name.
type Import struct {
	From, Name, File string
	Text             []byte
	// StandIn is set for a built-in substitute for one of Apple's files.
	StandIn bool
}

// The codes of warnings.
const (
	UnknownOperation = "unknown_operation"
	UnknownFilter    = "unknown_filter"
	UnknownModifier  = "unknown_modifier"
	UnknownConstant  = "unknown_constant"
	UndefinedHelper  = "undefined_helper"
	EmptyFilter      = "empty_filter"
	DoubtfulRegex    = "doubtful_regex"
	UnusedParam      = "unused_param"
	LongString       = "long_string"
	NewerVersion     = "newer_version"
	CaughtError      = "caught_error"
	TooManyWarnings  = "too_many_warnings"
)

// An Error says why a profile does not compile, and what was found before that.
// Its code is [diag.BadPolicy], [diag.MissingParams] or [diag.PolicyTooLarge].
// Its cause is set if an import exists and cannot be read.
type Error struct {
	*diag.Diagnostic
	// ParamsMissing is sorted.
	ParamsMissing []string
	// ParamMistyped is set if the error is a given parameter that was meant for another.
	ParamMistyped string
	// The forms after a faulty one are still evaluated, so that a Mac can be given what the profile needs.
	// Imports are those found, Fallbacks those supplied, and ParamsOptional those asked for in vain.
	ParamsOptional []string
	Imports        []Import
	Fallbacks      map[string]string
}

func (e *Error) Unwrap() error { return e.Diagnostic }

// Model returns the policy that rules make when they name SBPL's operations and
// follow its precedence. The system is as in [Options.OS].
func Model(rules []*policy.Rule, system string) *policy.Policy {
	vocabulary := policy.Vocabulary{Parent: parent, Builtin: builtin, Needs: needs, CreateSuffices: true, BindCreates: true, Implied: implied}
	if system == "linux" {
		vocabulary.Aliases = linuxAliases()
	}
	return policy.New(vocabulary, rules, policy.Options{CaseInsensitive: system == "macos", MacOS: system == "macos"})
}
