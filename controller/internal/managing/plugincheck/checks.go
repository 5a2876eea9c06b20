package plugincheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func (s *suite) checks() []check {
	checks := []check{
		{name: "description", run: s.description, basic: true},
		{name: "event_order", run: s.eventOrder, basic: true},
		{name: "step_ids", run: s.stepIDs, basic: true},
		{name: "fresh_workers", run: s.freshWorkers},
		{name: "variables", run: s.variables},
		{name: "fixtures", run: s.fixtures},
		{name: "unsupported", run: s.unsupported},
		{name: "bad_format", run: s.badFormat},
		{name: "controls", run: s.controls},
		{name: "denial", run: s.denial},
	}
	for _, declared := range s.runner.Self.GetAttempts() {
		run := func(ctx context.Context) error { return s.attempt(ctx, declared) }
		checks = append(checks, check{name: declared.GetKind() + "/" + declared.GetAction(), run: run})
	}
	return append(checks,
		check{name: "cleanup", run: s.cleanup},
		check{name: "cancellation", run: s.cancellation},
		check{name: "lifeline", run: s.lifeline},
	)
}

func (s *suite) description(context.Context) error {
	self := s.runner.Self
	switch {
	case self.GetName() == "" || self.GetVersion() == "":
		return errors.New("it gives no name or no version")
	case len(self.GetFormats()) == 0 || len(self.GetAttempts()) == 0:
		return errors.New("it declares no format or no attempt on this machine")
	case !slices.Contains([]string{"linux", "macos", "openbsd"}, self.GetPlatform().GetOs()):
		return fmt.Errorf("its system is %q, and not linux, macos or openbsd", self.GetPlatform().GetOs())
	}
	for _, attempt := range self.GetAttempts() {
		if attempt.GetKind() == "" || attempt.GetAction() == "" {
			return errors.New("it declares an attempt with no kind or no action")
		}
	}
	return nil
}

// eventOrder uses an empty plan, which must still show whether the policy applies.
func (s *suite) eventOrder(ctx context.Context) error {
	trace := s.try(ctx)
	if trace.Err != nil {
		return trace.Err
	}
	want := []string{"prepared", "worker_started", "applied", "finished"}
	var got []string
	for _, event := range trace.Events {
		message := event.ProtoReflect()
		if field := message.WhichOneof(message.Descriptor().Oneofs().ByName("event")); field != nil && slices.Contains(want, field.TextName()) {
			got = append(got, field.TextName())
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("an empty plan gave the events %v, and not %v", got, want)
	}
	return nil
}

// stepIDs leaves the judging to the recorder, as every run does.
func (s *suite) stepIDs(ctx context.Context) error {
	ids := []string{"z", "10", "2", ` Odd "id" é ${WORK} `}
	specimen := plan(s.allow, s.anyAttempts(len(ids))...)
	for i, id := range ids {
		specimen.Steps[i].Step.Id = id
	}
	return s.trace(ctx, specimen, false).Err
}

func (s *suite) variables(ctx context.Context) error {
	attempts, err := s.harmlessAttempts(file, "${WORK}/$${WORK}")
	if err != nil {
		return err
	}
	trace := s.try(ctx, attempts...)
	if trace.Err != nil {
		return trace.Err
	}
	want := []string{strings.Replace(file, "${WORK}", trace.Scratch, 1), trace.Scratch + "/${WORK}"}
	var got []string
	for _, event := range trace.Events {
		if p := event.GetPrepared(); p != nil && (p.GetWorkDir() != trace.Scratch || p.GetVariables()["WORK"] != trace.Scratch) {
			return fmt.Errorf("prepared does not give scratch_dir, %s, as both work_dir and the variable WORK", trace.Scratch)
		}
		if step := event.GetStep(); step != nil {
			got = append(got, step.GetStep().GetAttempt().GetTarget())
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("it reported the targets %q, and not %q", got, want)
	}
	return nil
}

func (s *suite) fixtures(ctx context.Context) error {
	attempts, err := s.harmlessAttempts(file, link, dir+"/../link", "parent/file")
	if err != nil {
		return err
	}
	return verdicts(s.try(ctx, attempts...), evidence.Allow, evidence.Allow, evidence.Allow, evidence.Allow)
}

// unsupported has a second step, which the run must still reach.
func (s *suite) unsupported(ctx context.Context) error {
	return verdicts(s.try(ctx, unheardOf(), s.anyAttempts(1)[0]), evidence.Unsupported)
}

func (s *suite) badFormat(ctx context.Context) error {
	trace := s.trace(ctx, plan(&runnerv1.Policy{Format: "unheard-of"}, s.anyAttempts(1)...), false)
	if outcome := envelope.OutcomeOf(trace.Err); outcome != envelope.BadRequest {
		return errors.Join(fmt.Errorf("a format that it does not read ended in %s, and not bad_request", outcome), trace.Err)
	}
	if len(workers(trace)) > 0 {
		return errors.New("it started a worker for a format that it does not read")
	}
	return nil
}

func (s *suite) controls(ctx context.Context) error {
	attempts, err := s.harmlessAttempts(absent)
	if err != nil {
		return err
	}
	trace := s.try(ctx, attempts...)
	if err := verdicts(trace, evidence.Inconclusive); err != nil {
		return err
	}
	switch step := trace.Steps[0]; {
	case step.Attempt.ErrnoName != "ENOENT":
		return fmt.Errorf("a missing file gave errno_name %q, and not ENOENT", step.Attempt.ErrnoName)
	case step.Control == nil || step.Control.OK:
		return errors.New("an attempt on a missing file must come with a control that failed too")
	}
	return nil
}

func (s *suite) denial(ctx context.Context) error {
	if s.deny == nil {
		return skip("nothing shows that the runner confines: give a policy with --deny")
	}
	if !s.declares("file", "open_write") {
		return skip("the runner does not declare open_write")
	}
	write := &runnerv1.Attempt{Kind: "file", Action: "open_write", Target: guarded}
	if err := verdicts(s.trace(ctx, plan(s.deny, write), false), evidence.Deny); err != nil {
		return err
	}
	// The denial must be the policy's, and must end with its run.
	return verdicts(s.try(ctx, write), evidence.Allow)
}

func (s *suite) attempt(ctx context.Context, declared *runnerv1.AttemptKind) error {
	if p := probe.Of(declared.GetKind(), declared.GetAction()); p != nil {
		if attempt := sample(p, s.runner.Self.GetPlatform().GetOs()); attempt != nil {
			return verdicts(s.try(ctx, attempt), evidence.Allow)
		}
	}
	return skip("the suite knows no target for this attempt")
}

// verdicts checks that a run completed, and that its first steps were judged so.
func verdicts(trace *pool.Trace, want ...evidence.Verdict) error {
	if trace.Err != nil {
		return trace.Err
	}
	for i, verdict := range want {
		if step := trace.Steps[i]; step.Verdict != verdict {
			return fmt.Errorf("%s %s was judged %s, and not %s: %s", step.Probe.Action, step.Probe.Target, step.Verdict, verdict, step.Reason)
		}
	}
	return nil
}
