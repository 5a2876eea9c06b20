package evidence

// A Verdict is what the evidence shows about a step.
type Verdict string

// The verdicts.
const (
	Allow        Verdict = "allow"
	Deny         Verdict = "deny"
	Inconclusive Verdict = "inconclusive"
	Unsupported  Verdict = "unsupported"
	NotRun       Verdict = "not_run"
	// Unknown is for a never step that is neither proved nor broken.
	Unknown Verdict = "unknown"
)

// Definite reports whether a verdict, or a prediction, is allow or deny.
func (v Verdict) Definite() bool { return v == Allow || v == Deny }

// A Step is one step of the plan: the judgement, then each channel of evidence.
type Step struct {
	ID        string  `json:"step_id"`
	PhaseID   string  `json:"phase_id,omitempty"`
	ActorID   string  `json:"actor_id,omitempty"`
	Line      *int    `json:"line"`
	WorkerPID *int32  `json:"worker_pid"`
	Verdict   Verdict `json:"verdict"`
	Reason    string  `json:"reason"`
	// Drift is null unless a definite verdict could be compared with a definite
	// prediction. DriftFrom names the fields whose prediction was wrong.
	Drift     *bool    `json:"drift"`
	DriftFrom []string `json:"drift_from"`
	// Passed is null when there is no expectation, or it was skipped.
	Expect   *Expectation `json:"expect"`
	Passed   *bool        `json:"passed"`
	Mismatch text         `json:"mismatch"`
	// Unexpected are the denials in Log that Expect.Denials does not cover.
	Unexpected []LogEvent `json:"unexpected_denials"`

	Probe      *Probe      `json:"probe"`
	Attempt    *Attempt    `json:"attempt"`
	DenySignal *DenySignal `json:"deny_signal"`
	Log        []LogEvent  `json:"log"`
	// LogComplete is set if Log holds every denial that the step's processes met.
	LogComplete bool     `json:"log_complete"`
	Control     *Control `json:"control"`
	Check       *Check   `json:"sandbox_check"`
	Model       *Model   `json:"model"`

	// Never is set for a never step. Its Model is the answer to the claim, and the
	// other channels are those of an attempt at the Counterexample.
	Never          *Claim          `json:"never"`
	Counterexample *Counterexample `json:"counterexample"`
}

// Failed reports whether the step has an expectation that was not met.
func (s *Step) Failed() bool { return s.Passed != nil && !*s.Passed }

// Skipped reports whether the step has an expectation that could not be judged here.
func (s *Step) Skipped() bool { return s.Expect != nil && s.Passed == nil }

// JudgesPolicy reports whether the step's expectation was judged, and is about the policy.
// One of "unsupported" is only about the runner.
func (s *Step) JudgesPolicy() bool {
	return s.Passed != nil && s.Expect != nil && Verdict(s.Expect.Verdict) != Unsupported && s.Expect.Outcome != outcomeUnsupported
}

// An Expectation is met when every field that it sets is.
type Expectation struct {
	Verdict   text `json:"verdict"`
	ErrnoName text `json:"errno_name"`
	Outcome   text `json:"outcome"`
	ExitCode  *int `json:"exit_code"`
	Stdout    text `json:"stdout"`
	Stderr    text `json:"stderr"`
	// Denials is nil if they are not judged, and empty if there may be none.
	Denials []Denial `json:"denials"`
}

// A Probe is what a step was to attempt.
type Probe struct {
	Kind   text     `json:"kind"`
	Action string   `json:"action"`
	Target text     `json:"target"`
	To     text     `json:"to"`
	Args   []string `json:"args"`
	// Dir and Shell belong to run. With Shell, the target is a script for "sh -c".
	Dir   text `json:"dir"`
	Shell bool `json:"shell"`
	// Extension is set if the kind is "extension".
	Extension *Extension `json:"extension,omitempty"`
}

// An Attempt is what the kernel answered.
type Attempt struct {
	RC             int32  `json:"rc"`
	ExitCode       *int32 `json:"exit_code"`
	Errno          *int32 `json:"errno"`
	SyscallErrno   *int32 `json:"syscall_errno"`
	ErrnoName      text   `json:"errno_name"`
	Signal         text   `json:"signal"`
	KR             *int32 `json:"kr"`
	Outcome        string `json:"outcome"`
	Error          text   `json:"error"`
	KilledByPolicy bool   `json:"killed_by_policy"`
	RequestedPath  text   `json:"requested_path"`
	NormalizedPath text   `json:"normalized_path"`
	ObservedPath   text   `json:"observed_path"`
	Stdout         text   `json:"stdout"`
	Stderr         text   `json:"stderr"`
	// Stdout and Stderr are only the start. A stream that had more has its end here.
	StdoutTail text `json:"stdout_tail"`
	StderrTail text `json:"stderr_tail"`
}

// DenySignal counts the signals that the policy sent.
type DenySignal struct {
	Signal      text   `json:"signal"`
	CountBefore uint32 `json:"count_before"`
	CountAfter  uint32 `json:"count_after"`
	Delta       int64  `json:"delta"`
}

// A LogEvent is an access that the sandbox reported out of band.
type LogEvent struct {
	StepID    text   `json:"step_id"`
	PID       *int32 `json:"pid"`
	Process   text   `json:"process"`
	Operation text   `json:"operation"`
	Path      text   `json:"path"`
	Host      text   `json:"host"`
	Allowed   bool   `json:"allowed"`
	Stricter  bool   `json:"stricter"`
	Rule      *Rule  `json:"rule"`
	Message   text   `json:"message"`
	RawLine   text   `json:"raw_line"`
}

// A Control says whether the attempt could have succeeded with no sandbox.
type Control struct {
	OK        bool `json:"ok"`
	Method    text `json:"method"`
	ErrnoName text `json:"errno_name"`
	Error     text `json:"error"`
}

// A Check is the answer to a step's query.
type Check struct {
	RC                   int32            `json:"rc"`
	Outcome              string           `json:"outcome"`
	Source               text             `json:"source"`
	PID                  *int32           `json:"pid"`
	Operation            text             `json:"operation"`
	Scope                string           `json:"scope"`
	FilterKind           text             `json:"filter_kind"`
	FilterValue          text             `json:"filter_value"`
	EffectiveFilterValue text             `json:"effective_filter_value"`
	FilterTypeID         *int32           `json:"filter_type_id"`
	Errno                *int32           `json:"errno"`
	Error                text             `json:"error"`
	PathDiagnostics      *PathDiagnostics `json:"path_diagnostics"`
	// Outdated is set if earlier steps of the phase changed the answer, which is from its start.
	Outdated bool `json:"outdated,omitempty"`
}

// PathDiagnostics lists the spellings of a queried path.
type PathDiagnostics struct {
	Input            string  `json:"input"`
	RealpathResolved *string `json:"realpath_resolved"`
	FirmlinkResolved *string `json:"firmlink_resolved"`
	DataVolumeForm   *string `json:"data_volume_form"`
}

// Model is the prediction of the runner's own model of the policy.
type Model struct {
	Outcome   string `json:"outcome"`
	Rule      *Rule  `json:"rule"`
	Operation text   `json:"operation"`
	Target    text   `json:"target"`
	Note      text   `json:"note"`
}

// A Rule has no file or line when the language has it built in.
type Rule struct {
	File text   `json:"file"`
	Line *int32 `json:"line"`
	Text text   `json:"text"`
}
