// Package evidence turns what a runner reports into the record of a run, and
// judges each step. The record is plain data, and reads back from its JSON.
package evidence

import (
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Envelope is the whole result of running a specimen.
type Envelope = envelope.Envelope[*Run]

type text = envelope.Text

// Run is the data of a "run" envelope.
type Run struct {
	RequestPath      text          `json:"request_path"`
	RunnerName       text          `json:"runner_service_name"`
	RunnerExecutable text          `json:"runner_service_executable"`
	RunnerBundleID   text          `json:"runner_service_bundle_id"`
	RunnerRegistryID text          `json:"runner_registry_id"`
	Provenance       *Provenance   `json:"runner_provenance"`
	App              App           `json:"app_provenance"`
	TimeoutMS        int64         `json:"timeout_ms"`
	LogLast          text          `json:"log_last"`
	Client           *Client       `json:"runner_client"`
	Result           *RunnerResult `json:"runner_result"`
	LogCapture       *LogCapture   `json:"sandbox_log_capture"`

	// PolicyWitness has these, and here they are always null.
	SonomaCrossCheck   *struct{} `json:"sonoma_cross_check"`
	PolicyPreflight    *struct{} `json:"policy_preflight"`
	StartupDiagnostics *struct{} `json:"runner_startup_diagnostics"`
}

// Provenance identifies the runner that produced the evidence.
type Provenance struct {
	Name         string        `json:"name"`
	Version      text          `json:"version"`
	Path         string        `json:"path"`
	SHA256       text          `json:"sha256"`
	Signer       text          `json:"signer"`
	Entitlements []Entitlement `json:"entitlements"`
	Platform     text          `json:"platform"`
	Arch         text          `json:"arch"`
	Kernel       text          `json:"kernel"`
	Origin       Origin        `json:"origin"`
	// Host is null for this machine.
	Host text `json:"host"`
	// The rest are null unless the runner is an installed one.
	RunnerID       text `json:"runner_id"`
	Kind           text `json:"kind"`
	ManifestSHA256 text `json:"manifest_sha256"`
}

// An Origin says where a runner came from, and so what was verified of it.
type Origin string

// Only an installed runner is verified.
const (
	BuiltIn    Origin = "built_in"
	Installed  Origin = "installed"
	Reattached Origin = "reattached"
	// ForCell is a built-in runner with the entitlements of a matrix cell.
	ForCell Origin = "cell"
)

// An Entitlement is a flag, or else has values.
type Entitlement struct {
	Name   string   `json:"name"`
	Flag   *bool    `json:"flag"`
	Values []string `json:"values"`
	JSON   string   `json:"json,omitempty"`
}

// NewProvenance describes the binary at path by what it says of itself.
func NewProvenance(path, sha256 string, self *runnerv1.DescribeResponse) *Provenance {
	return &Provenance{
		Name:         self.GetName(),
		Version:      text(self.GetVersion()),
		Path:         path,
		Origin:       BuiltIn,
		SHA256:       text(sha256),
		Entitlements: envelope.Map(self.GetEntitlements(), entitlementOf),
		Platform:     text(self.GetPlatform().GetOs()),
		Arch:         text(self.GetPlatform().GetArch()),
		Kernel:       text(self.GetPlatform().GetKernel()),
	}
}

func entitlementOf(e *runnerv1.Entitlement) Entitlement {
	return Entitlement{Name: e.GetName(), Flag: e.Flag, Values: envelope.List(e.GetValues()), JSON: e.GetJson()}
}

// App identifies the controller that judged the evidence.
type App struct {
	Version string `json:"version"`
}

// Client describes the call to the runner.
type Client struct {
	RunnerPID       int   `json:"runner_pid"`
	StartedAtUnixMS int64 `json:"started_at_unix_ms"`
	EndedAtUnixMS   int64 `json:"ended_at_unix_ms"`
}

// RunnerResult is the evidence about one specimen. Its outcome says whether
// the run completed, and leaves expectations aside.
type RunnerResult struct {
	SchemaVersion       int              `json:"schema_version"`
	SpecimenID          string           `json:"specimen_id"`
	RunKind             text             `json:"run_kind"`
	RC                  int              `json:"rc"`
	Outcome             envelope.Outcome `json:"normalized_outcome"`
	Error               text             `json:"error"`
	PID                 *int32           `json:"pid"`
	BundleID            text             `json:"bundle_id"`
	PolicyFormat        string           `json:"policy_format"`
	PolicySHA256        string           `json:"policy_sha256"`
	PolicyClosureSHA256 string           `json:"policy_closure_sha256"`
	Launcher            []string         `json:"launcher"`
	SandboxedAfterApply *bool            `json:"sandboxed_after_apply"`
	Fidelity            Fidelity         `json:"fidelity"`
	ModelledFor         text             `json:"modelled_for"`
	Enforcement         *Enforcement     `json:"enforcement"`
	Hardening           []Hardening      `json:"hardening"`
	WorkDir             text             `json:"work_dir"`
	Warnings            []string         `json:"warnings"`
	DenySignalTotal     *DenySignal      `json:"deny_signal_total"`
	Instrumentation     *Instrumentation `json:"instrumentation"`
	Actors              []Actor          `json:"actors,omitempty"`
	Summary             Summary          `json:"summary"`
	Steps               []Step           `json:"steps"`

	// Variables and Rules serve reports, and are too bulky or private to print.
	Variables map[string]string `json:"-"`
	Rules     []*Rule           `json:"-"`
	// Entitlements are the runner's, unless a prediction replaced them.
	Entitlements []Entitlement `json:"-"`
}

// Fidelity says how close the evidence is to the system that defines the format.
type Fidelity = envelope.Text

// The fidelities.
const (
	Native   Fidelity = "native"
	Emulated Fidelity = "emulated"
	Modelled Fidelity = "modelled"
)

// Summary counts steps. Passed, Failed and Skipped count the expectations, of steps and of ports.
type Summary struct {
	Steps int `json:"steps"`
	// Ports counts only those with an expectation.
	Ports int `json:"ports"`
	Basis
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	Drifted int `json:"drifted"`
}

// NothingJudged reports whether there are expectations, of which none failed and none judged the policy.
func (r *RunnerResult) NothingJudged() bool {
	return r.Summary.Skipped+r.Summary.Passed > 0 && r.Summary.Failed == 0 &&
		!slices.ContainsFunc(r.Steps, func(s Step) bool { return s.JudgesPolicy() }) &&
		!slices.ContainsFunc(r.Ports(), func(p Port) bool { return p.JudgesSandbox() })
}

// A Basis counts the steps that the kernel answered apart from those that have only a prediction.
type Basis struct {
	Attempted int `json:"steps_attempted"`
	Predicted int `json:"steps_predicted"`
}

// Add adds another's counts.
func (b *Basis) Add(other Basis) {
	b.Attempted += other.Attempted
	b.Predicted += other.Predicted
}

// Enforcement says where the sandbox differs from the policy.
type Enforcement struct {
	Mode          text     `json:"mode"`
	Stricter      []Gap    `json:"stricter"`
	Unenforced    []Gap    `json:"unenforced"`
	NotApplicable []string `json:"not_applicable"`
	Layers        []Layer  `json:"layers"`
}

// A Layer says what holds an operation that the policy limits.
type Layer struct {
	Operation string `json:"operation"`
	By        string `json:"by"`
	Note      text   `json:"note"`
}

// A Gap is an operation that is not enforced as written.
type Gap struct {
	Operation string `json:"operation"`
	Reason    text   `json:"reason"`
}

// Hardening is a restriction on the worker that an entitlement lifts.
type Hardening struct {
	Entitlement string `json:"entitlement"`
	Granted     bool   `json:"granted"`
	Mechanism   text   `json:"mechanism"`
	// Status is "enforced" or "unavailable".
	Status string `json:"status"`
	Detail text   `json:"detail"`
}

// LogCapture holds the denials that the out-of-band log reported.
type LogCapture struct {
	Status       string       `json:"capture_status"`
	ObservedDeny *bool        `json:"observed_deny"`
	DenyEvents   []LogEvent   `json:"deny_events"`
	StepDenies   []StepDenies `json:"step_denies"`
}

// StepDenies are the logged denials of a step that has some.
type StepDenies struct {
	StepID     string     `json:"step_id"`
	DenyEvents []LogEvent `json:"deny_events"`
}
