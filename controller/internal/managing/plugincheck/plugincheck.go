// Package plugincheck tests whether a runner keeps to the runner protocol.
package plugincheck

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// Options are what the suite cannot learn from the runner.
type Options struct {
	// Allow names a file with a policy that allows everything, and Deny one that
	// refuses writing under ${WORK}/guarded. The built-in formats need neither.
	Allow, Deny string
	// Timeout limits each check.
	Timeout time.Duration
}

// A Status is how a check ended.
type Status string

// The statuses of checks.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// A Report is the data of "runner conform".
type Report struct {
	Runner     string               `json:"runner"`
	Provenance *evidence.Provenance `json:"runner_provenance"`
	Checks     []Result             `json:"checks"`
}

// A Result is that of one check.
type Result struct {
	Name   string        `json:"name"`
	Status Status        `json:"status"`
	Detail envelope.Text `json:"detail"`
}

// A skip is the reason why a check cannot be made.
type skip string

func (s skip) Error() string { return string(s) }

type check struct {
	name string
	run  func(context.Context) error
	// basic marks a check without which the later ones mean nothing.
	basic bool
}

type suite struct {
	runner      *launch.Runner
	allow, deny *runnerv1.Policy
	traces      []*pool.Trace
}

// Run launches a runner and makes every check. The error names those that failed.
func Run(ctx context.Context, binary launch.Binary, options Options) (*Report, error) {
	runner, err := launch.Start(ctx, binary)
	if err != nil {
		return nil, err
	}
	s := &suite{runner: runner}
	defer s.close()
	if err := s.choosePolicies(options); err != nil {
		return nil, err
	}
	report := &Report{Runner: runner.Name, Provenance: runner.Provenance()}
	var failed []string
	var blocked error
	for _, check := range s.checks() {
		err, hung := blocked, false
		if blocked == nil {
			hung, err = runCheck(ctx, check, options.Timeout)
		}
		if ctx.Err() != nil {
			return report, envelope.Stopped(ctx)
		}
		result := resultOf(check.name, err)
		report.Checks = append(report.Checks, result)
		if result.Status == Failed {
			failed = append(failed, check.name)
			if check.basic || hung {
				blocked = skip(check.name + " failed")
			}
		}
	}
	if len(failed) > 0 {
		return report, envelope.ExpectationFailed.Errorf("runner %q does not conform: %s", runner.Name, strings.Join(failed, ", "))
	}
	return report, nil
}

func runCheck(ctx context.Context, check check, timeout time.Duration) (hung bool, err error) {
	// A deadline would travel to the runner, whose answer could overtake our timer.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(timeout, cancel).Stop()
	if err = check.run(ctx); err != nil && ctx.Err() != nil {
		return true, fmt.Errorf("gave up after %v: %w", timeout, err)
	}
	return false, err
}

func resultOf(name string, err error) Result {
	result := Result{Name: name, Status: Passed, Detail: envelope.ErrorText(err)}
	if _, skipped := errors.AsType[skip](err); skipped {
		result.Status = Skipped
	} else if err != nil {
		result.Status = Failed
	}
	return result
}

func (s *suite) close() {
	s.runner.Close()
	for _, trace := range s.traces {
		_ = trace.Close() // The cleanup check has reported it.
	}
}

func (s *suite) trace(ctx context.Context, specimen *specimens.Specimen, interrupt bool) *pool.Trace {
	trace := pool.RunTraced(ctx, s.runner, specimen, interrupt)
	s.traces = append(s.traces, trace)
	return trace
}

// try runs attempts under the policy that allows them all.
func (s *suite) try(ctx context.Context, attempts ...*runnerv1.Attempt) *pool.Trace {
	return s.trace(ctx, plan(s.allow, attempts...), false)
}
