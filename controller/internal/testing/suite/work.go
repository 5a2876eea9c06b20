package suite

import (
	"context"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
)

// notRun is the outcome of a run that was never started.
const notRun envelope.Outcome = "not_run"

// work serves one host's queue with a pool of its own.
func (s *session) work(ctx context.Context, queue <-chan task) {
	var runners pool.Pool
	defer runners.Close()
	for t := range queue {
		switch {
		case ctx.Err() != nil:
			s.skip(t.Run, "the suite was interrupted")
		case s.FailFast && s.failed.Load():
			s.skip(t.Run, "another specimen had failed")
		default:
			s.run(ctx, &runners, t)
		}
		t.of.finished.Done()
	}
}

func (s *session) run(ctx context.Context, runners *pool.Pool, t task) {
	began, options := time.Now(), s.Run
	options.Host = t.Host
	specimen, err := InCell(t.of.loaded, string(t.Cell))
	if err != nil {
		s.finish(t.Run, pool.Refusal(t.Path, options, err))
		return
	}
	t.Sources = map[string][]byte{}
	for _, policy := range specimen.Policies() {
		for _, source := range policy.GetSources() {
			t.Sources[source.GetName()] = source.GetText()
		}
	}
	s.finish(t.Run, runners.Run(ctx, specimen, options))
	t.Elapsed = time.Since(began)
}

func (s *session) finish(run *Run, result evidence.Envelope) {
	run.Rerun, run.Remarks = s.Rerun(run), []string{}
	run.judge(result, s.Options)
	if run.Status == Failed {
		s.failed.Store(true)
	}
}

// skip leaves a run unstarted.
func (s *session) skip(run *Run, reason string) {
	result := pool.Refusal(run.Path, s.Run, notRun.Errorf("not started, as %s", reason))
	run.Rerun, run.Status, run.Result, run.Remarks = s.Rerun(run), Skipped, result.Result, []string{string(result.Result.Error)}
}

// Started reports whether the run was attempted at all.
func (r *Run) Started() bool { return r.Result.Outcome != notRun }
