// Package specimens reads, validates and writes specimens: a sandbox policy, the
// fixtures it is tried against, and the steps that try it.
//
// JSON and YAML share one schema, described in docs/reference/specimens.md. Variables
// such as ${WORK} are left as written, for the runner to substitute. An
// error in reading names the file, line and column, and gives a hint.
package specimens

import (
	"github.com/sandwitness/sandwitness/internal/policy/load"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Specimen is a validated specimen, with its policy files read.
type Specimen struct {
	// ID defaults to the file's name without its extension.
	ID          string
	RunKind     string
	Description string
	// Path is the name under which the specimen was read.
	Path string
	// Policy always has a format. Its imports are not resolved. It is nil if there are Actors.
	Policy *runnerv1.Policy
	// Actors each have a worker and a policy of their own. They need Phases.
	Actors []*runnerv1.Actor
	// Phases is empty for a flat plan. Otherwise Steps holds every phase's steps in
	// order, each with its PhaseId. An extension step is an attempt of the kind "extension".
	Phases []*runnerv1.Phase
	Runner Runner
	// Fixtures is never nil.
	Fixtures *runnerv1.Fixtures
	Steps    []Step
	Ports    []Port
	// Matrix holds the cells in the order of the file.
	Matrix []Cell
	// Warnings tell of what the specimen asks for and no run gives.
	Warnings []string

	// OS and Entitlements are a cell's, so only [Specimen.In] sets them.
	OS           string
	Entitlements load.Entitlements
}

// Runner says which runner a specimen asks for. The zero value asks for none.
// A runner written as one word sets Mode if the word is a mode, and else ID.
type Runner struct {
	Mode                 string
	ID                   string
	Service              string
	RequiredEntitlements []string
}

// Step is one entry of the probe plan.
type Step struct {
	// Step always has an id that is unique in its specimen.
	Step *runnerv1.Step
	Line int
	// Expect is nil when the step expects nothing, or is a never step that must be proved.
	Expect *Expectation
	// ExpectIn overrides Expect in the matrix cells that it names.
	ExpectIn map[string]*Expectation
}

// Expectation is met when every field that is set matches the evidence.
type Expectation struct {
	Verdict   string
	ErrnoName string
	Outcome   string
	ExitCode  *int
	// Stdout and Stderr are regular expressions to search a program's output for.
	Stdout, Stderr string
	// Denials, unless it is nil, lists all that the step's processes are to meet.
	Denials *[]Denial
}
