// Package format says what a policy format is, and what comes of compiling a policy in
// any of them. Each format is a folder below this one, and package load lists them.
package format

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// The names of the two formats that a system enforces natively.
const (
	SBPL   = "sbpl"
	Pledge = "pledge"
)

// None is the format of a policy that only its launcher understands. It has no model.
const None = "none"

// A Format is a language of policies. It needs a name and Compile. Without the rest,
// its model must be in SBPL's operations, as [sbpl.Model] makes one.
type Format struct {
	Name string
	// Recognises reports whether a file is in this format.
	Recognises func(file sbpl.Source) bool
	// Telltale, if set, is a regular expression for what other tools' files do not say. A file that
	// the user did not name, but that was found in a folder, must match it too.
	Telltale string
	// Compile fills in the policy's Model, and whatever else it learns, from the
	// Document and the Environment. Its error should be a [*diag.Diagnostic].
	Compile func(p *Policy) error

	// Operation reads the operation of a question.
	Operation func(name string) (Operation, error)
	// Lint returns the warnings together with the likely mistakes.
	Lint func(p *Policy) []diag.Diagnostic
	// Compare finds the requests that two policies answer differently.
	Compare func(before, after *Policy) *review.Difference
	// Prove settles a claim.
	Prove func(p *Policy, claim review.Claim) review.Proof
}

// A Document is a policy as it was written. It holds only data, so it can be sent to
// another process or machine.
type Document struct {
	Format string
	// Files are those that a command named, if it came from files.
	Files []string
	// Sources are its fragments, in order. A pledge has a Pledge instead.
	Sources []sbpl.Source
	Pledge  *pledge.Spec
	// Imports travel with the document, and are used before any file.
	Imports []sbpl.Import
	Params  map[string]string
	// Options is a JSON object that only a plugin's runner reads, or empty.
	Options string
	// Launcher, unless it is empty, is the command that enforces the policy in place of our back end.
	Launcher []string
	// HasVariables is set if ${WORK} and ${HOME} are still to be substituted, as in a specimen.
	HasVariables bool
}

// An Environment is what a policy is compiled for. Package load fills in what is left
// out with this machine's.
type Environment struct {
	// Format, if set, is the one that files are read in, whatever they look like.
	Format string
	// OS is "linux", "macos" or "openbsd".
	OS string
	// Params are laid over the document's. WORK and HOME also set those variables.
	Params map[string]string
	// Fallbacks are parameters that are supplied only to a policy that needs them.
	Fallbacks    map[string]string
	Entitlements map[string]sbpl.Entitlement
	// Trial, if set, is one case of the inputs that a policy may branch on.
	Trial *sbpl.Trial
	// Work is ${WORK}. It is empty for a policy that is no specimen's.
	Work string
	// Dir is where a relative path starts.
	Dir    string
	Lookup policy.PathLookup
	// HasAddress tells the machine's own addresses. It is nil for another system, of which only loopback is known.
	HasAddress func(netip.Addr) bool
	// Import finds what a file imports. By default it searches ImportPaths, and then beside that file.
	Import      func(from, name string) (file string, text []byte, err error)
	ImportPaths []string
	// Programs are physical paths that a pledge lets run, whatever is unveiled.
	Programs []string
}

// A Policy is the result of a compilation, whether or not that succeeded.
type Policy struct {
	Format *Format
	// Document has its variables substituted, and Environment its defaults filled in.
	Document    Document
	Environment Environment

	// Model is nil if the policy does not compile.
	Model *policy.Policy
	// Profile or Pledge is set if the policy compiles and is in that format.
	Profile *sbpl.Profile
	Pledge  *pledge.Pledge
	// Settings is set if it compiles and is a tool's settings.
	Settings *Settings
	// Diagnostics are the warnings, or else the error.
	Diagnostics []diag.Diagnostic
	Imports     []sbpl.Import
	// Params are those in effect. The lists of names are sorted.
	Params                                      map[string]string
	ParamsMissing, ParamsUnused, ParamsOptional []string
	// ParamMistyped is set if the error is a given parameter that was meant for another.
	ParamMistyped string
}

// Fault returns the error of a policy that does not compile, and otherwise nil.
func (p *Policy) Fault() error {
	if p.Model != nil {
		return nil
	}
	return &p.Diagnostics[0]
}

// CannotRun reports whether a policy fails in a way that no back end may overlook: it is past
// a limit, was given a mistyped parameter, or has an import that exists and cannot be read, for which
// another file might be taken. Any other failure may be only our model's.
func (p *Policy) CannotRun() bool {
	return p.Model == nil && (p.Diagnostics[0].Code == diag.PolicyTooLarge || p.ParamMistyped != "" || p.Diagnostics[0].Cause != nil)
}

// LeftToMacOS reports whether a profile has no model, and may be one that macOS enforces all the same.
func (p *Policy) LeftToMacOS() bool {
	return p.Model == nil && p.Format.Name == SBPL && p.Environment.OS == "macos" && !p.CannotRun() && len(p.ParamsMissing) == 0
}

// Lint returns the diagnostics together with the likely mistakes.
func (p *Policy) Lint() []diag.Diagnostic {
	if p.Settings != nil {
		findings := slices.Concat(p.Diagnostics, p.Settings.Dead, p.Settings.Traps)
		slices.SortStableFunc(findings, func(a, b diag.Diagnostic) int {
			return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line))
		})
		return findings
	}
	if p.Format.Lint == nil || p.Model == nil {
		return slices.Concat(p.Diagnostics, p.DeadDenies())
	}
	return p.Format.Lint(p)
}

// Compare finds the requests that a later policy answers differently. It returns nil
// if their models are not in the same operations.
func (p *Policy) Compare(later *Policy, comparer *review.Comparer) *review.Difference {
	switch {
	case p.Format.Compare == nil && later.Format.Compare == nil:
		found := comparer.Profiles(p.Model, later.Model)
		compareKept(p, later, comparer, found)
		compareUnmodelled(p, later, found)
		return found
	case p.Format == later.Format:
		return p.Format.Compare(p, later)
	}
	return nil
}
