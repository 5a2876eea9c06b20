// Package loader turns a command's POLICY argument into the policy model. It
// reads profiles or a specimen, and hands them to their format's front end.
package loader

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/signing"
)

// Options are what a policy is compiled with.
type Options struct {
	// Params are laid over a specimen's own.
	Params      map[string]string
	ImportPaths []string
	// OS defaults to this machine's.
	OS           string
	Entitlements signing.Entitlements
}

// A Policy is the result of a compilation, whether or not it succeeded.
type Policy struct {
	Format, OS string
	Files      []string
	// Model and Language are nil if the policy does not compile.
	Model    *policy.Policy
	Language Language
	// Pledge is set if that is the format.
	Pledge   *pledge.Pledge
	Findings []Finding
	Imports  []Import
	// Params are those in effect. The lists of names are sorted.
	Params                                      map[string]string
	ParamsMissing, ParamsUnused, ParamsOptional []string

	// Written is the policy as it was read, for a runner.
	Written *runnerv1.Policy

	// profile and its sources are set if that is the format, and it compiles.
	profile *sbpl.Profile
	// variables is nil unless the policy came from a specimen.
	variables map[string]string
}

// A Language reads questions in the words of a policy's format.
type Language interface {
	// Query returns what to ask the model. An empty kind is guessed.
	Query(operation, kind, target string) (Query, error)
}

// A Query is a question for the model, with its path not yet resolved.
type Query struct {
	Operation policy.Operation
	// Needs, if set, are the operations that Operation stands for, in the order
	// that they are checked.
	Needs   []policy.Operation
	Kind    string
	Subject policy.Subject
	// OnLink is set if the operation acts on a symbolic link and not on its target.
	OnLink bool
}

// The severities of findings.
const (
	Error   = "error"
	Warning = "warning"
)

// A Finding is something wrong or doubtful at a place in a policy.
type Finding struct {
	Code, Severity string
	Pos            diag.Position
	Message, Hint  string
	// Excerpt is the line at Pos and, below it, a line with a caret.
	Excerpt string
}

// An Import is a file that From asked for as Name.
type Import struct {
	Name    string `json:"name"`
	From    string `json:"from"`
	File    string `json:"file"`
	SHA256  string `json:"sha256"`
	StandIn bool   `json:"stand_in"`
}

// frontEnds fill in a Policy from what was written, one for each format.
var frontEnds = map[string]func(*Policy, *runnerv1.Policy, Options) error{
	"sbpl":   compileSBPL,
	"pledge": compilePledge,
}

// Load compiles one specimen's policy, or the fragments of a profile in order.
// A policy that was read but does not compile is returned beside the error.
func Load(paths []string, options Options) (*Policy, error) {
	written, isSpecimen, err := read(paths)
	if err != nil {
		return nil, err
	}
	compile, known := frontEnds[written.Format]
	if !known {
		formats := strings.Join(slices.Sorted(maps.Keys(frontEnds)), ", ")
		return nil, fmt.Errorf("%s: there is no model of the format %q, only of %s\nhint: \"sandwitness run\" passes it to its runner", paths[0], written.Format, formats)
	}
	p := &Policy{Format: written.Format, OS: cmp.Or(options.OS, host.OS()), Files: paths, Written: written, Params: map[string]string{}}
	if isSpecimen {
		p.variables = variablesOf(options.Params)
	}
	maps.Copy(p.Params, written.Params)
	maps.Copy(p.Params, options.Params)
	for name, value := range p.Params {
		p.Params[name] = p.Expand(value)
	}
	return p, compile(p, written, options)
}

func failure(outcome string, err error) error { return envelope.Outcome(outcome).Errorf("%w", err) }
