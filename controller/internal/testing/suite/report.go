package suite

import (
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

// A Status is how a run, or a specimen, came out.
type Status string

// The statuses. What is skipped was not started, or had no expectation that could be judged here.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// A Report is the data of a "test" envelope. Its counts are of specimens, each of
// which fails if any of its runs does.
type Report struct {
	Passed       int `json:"passed"`
	Failed       int `json:"failed"`
	Skipped      int `json:"skipped"`
	StepsSkipped int `json:"steps_skipped"`
	evidence.Basis
	// Runs has one for each cell of each specimen on each host, in a stable order.
	Runs []*Run `json:"runs"`
	// Grids has one for each specimen that has several runs.
	Grids    []*Grid   `json:"grids"`
	Coverage *Coverage `json:"coverage"`

	Elapsed time.Duration `json:"-"`
	// Fault is why the suite fails, whatever the reason. It is nil if the suite passes.
	Fault error `json:"-"`
}

// A Run is one cell of a specimen on one host.
type Run struct {
	// Name is the specimen's id, and then "/" and the cell if there is one.
	Name   string        `json:"name"`
	Path   string        `json:"path"`
	Cell   envelope.Text `json:"cell"`
	Host   string        `json:"host"`
	Status Status        `json:"status"`
	// ModelledFor is the system that the cell or --os names, if nothing was attempted.
	ModelledFor envelope.Text `json:"modelled_for"`
	// Remarks say why it failed or was skipped, and what drifted, a line each.
	Remarks      []string `json:"remarks"`
	StepsSkipped int      `json:"steps_skipped"`
	evidence.Basis
	Rerun  string          `json:"rerun"`
	Result envelope.Result `json:"result"`
	// Data and Sources are nil unless Options.Keep is set.
	Data *evidence.Run `json:"data"`
	// Breached is set if a step was allowed that should have been denied.
	Breached bool `json:"-"`
	// Warnings are those in Data, which may have been dropped.
	Warnings []string `json:"-"`
	// Sources are the policy's texts, by file name.
	Sources map[string][]byte `json:"-"`
	Elapsed time.Duration     `json:"-"`
}

// Label names the run among all others.
func (r *Run) Label() string {
	if r.Host == Local {
		return r.Name
	}
	return r.Name + " on " + r.Host
}

// Evidence is empty if the specimen was refused, or its details were not kept.
func (r *Run) Evidence() *evidence.RunnerResult {
	if r.Data == nil || r.Data.Result == nil {
		return &evidence.RunnerResult{}
	}
	return r.Data.Result
}

func (r *Report) add(s *Specimen) {
	switch s.Status() {
	case Passed:
		r.Passed++
	case Failed:
		r.Failed++
	default:
		r.Skipped++
	}
	for _, run := range s.Runs {
		r.StepsSkipped += run.StepsSkipped
		r.Add(run.Basis)
	}
	r.Runs = append(r.Runs, s.Runs...)
	if s.Grid != nil {
		r.Grids = append(r.Grids, s.Grid)
	}
}

func (r *Report) verdict(options *Options) error {
	switch {
	case r.Failed > 0:
		return envelope.ExpectationFailed.Errorf("%d of %d specimens failed", r.Failed, r.Passed+r.Failed+r.Skipped)
	case r.Passed == 0 && r.StepsSkipped > 0:
		return envelope.NothingJudged.Errorf("no expectation could be judged here\nhint: %s", evidence.WhySkipped)
	case r.Passed == 0 && r.Skipped > 0:
		return envelope.NothingJudged.Errorf("no step has an expectation of the policy\nhint: add \"expect: allow\" or \"expect: deny\" to a step")
	case r.Coverage != nil && r.Coverage.Percent < options.MinCoverage:
		return envelope.ExpectationFailed.Errorf("%.1f%% of the rules decided a step, and %v%% must", r.Coverage.Percent, options.MinCoverage)
	}
	return nil
}
