package plugincheck

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// longPlan is enough steps for a run to be under way when it is cancelled.
const longPlan = 5000

func workers(trace *pool.Trace) (pids []int) {
	for _, event := range trace.Events {
		if started := event.GetWorkerStarted(); started != nil {
			pids = append(pids, int(started.GetPid()))
		}
	}
	return pids
}

func (s *suite) freshWorkers(ctx context.Context) error {
	used := []int{s.runner.PID}
	for range 2 {
		trace := s.try(ctx, s.anyAttempts(1)...)
		if trace.Err != nil {
			return trace.Err
		}
		pids := workers(trace)
		for _, pid := range pids {
			if pid <= 0 || slices.Contains(used, pid) {
				return fmt.Errorf("worker %d is the runner itself, an earlier worker or no process", pid)
			}
			used = append(used, pid)
		}
		for _, event := range trace.Events {
			step := event.GetStep()
			if step.GetAttempt().GetOutcome() == "ok" && !slices.Contains(pids, int(step.GetWorkerPid())) {
				return fmt.Errorf("a step names worker %d, and the run started %v", step.GetWorkerPid(), pids)
			}
		}
	}
	return nil
}

// leftover names something that a run has left behind.
func (s *suite) leftover(trace *pool.Trace) error {
	if _, err := os.Lstat(trace.Scratch); err == nil {
		return fmt.Errorf("the scratch directory %s is still there", trace.Scratch)
	}
	for _, pid := range workers(trace) {
		if pid > 0 && pid != s.runner.PID && syscall.Kill(pid, 0) == nil {
			return fmt.Errorf("worker %d is still there", pid)
		}
	}
	return nil
}

// cleanup examines every run so far.
func (s *suite) cleanup(ctx context.Context) error {
	for _, trace := range s.traces {
		if err := s.awaitCleanup(ctx, trace); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) awaitCleanup(ctx context.Context, trace *pool.Trace) error {
	for {
		if err := s.leftover(trace); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *suite) cancellation(ctx context.Context) error {
	attempts := s.anyAttempts(longPlan)
	if s.declares("exec", "spawn") {
		attempts = append(s.anyAttempts(1), &runnerv1.Attempt{Kind: "exec", Action: "spawn", Target: "/bin/sleep", Args: []string{"600"}})
	}
	trace := s.trace(ctx, plan(s.allow, attempts...), true)
	if trace.Err != nil {
		return trace.Err
	}
	if err := s.awaitCleanup(ctx, trace); err != nil {
		return err
	}
	if err := s.try(ctx).Err; err != nil {
		return fmt.Errorf("the run after a cancelled one: %w", err)
	}
	return nil
}

func (s *suite) lifeline(context.Context) error {
	s.runner.Close()
	if !s.runner.ExitedByItself() {
		return errors.New("it did not exit by itself when its lifeline was closed")
	}
	return nil
}
