// Package suite runs many specimens on pools of runners, and reports on them in an
// order that does not depend on which finished first.
package suite

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/heap"
	"github.com/sandwitness/sandwitness/specimens"
)

// Local is the host that is this machine.
const Local = "local"

// Options say which specimens to run, and how.
type Options struct {
	Run pool.Options
	// Hosts each run every specimen, with Jobs runners at once.
	Hosts []string
	Jobs  int
	// Pattern, if set, picks the runs whose name or path it matches.
	Pattern *regexp.Regexp
	// Shard, from 1, picks every Shards-th specimen.
	Shard, Shards int

	FailFast, FailOnSkip, FailOnDrift bool
	Coverage                          bool
	MinCoverage                       float64
	// BreachesFirst starts a run's remarks with the steps that were allowed and should have been denied.
	BreachesFirst bool
	// Keep holds on to each run's evidence, which takes memory.
	Keep bool

	// Rerun returns the command that repeats a run.
	Rerun func(*Run) string
	// Done is called with each specimen in turn, and how many files there are in all.
	Done func(specimen *Specimen, total int)
}

// A Specimen is the runs of one file.
type Specimen struct {
	Runs []*Run
	// Grid is nil unless there are several.
	Grid *Grid

	loaded   *specimens.Specimen
	finished sync.WaitGroup
}

// Status is Failed if any run failed, or else Passed if any passed.
func (s *Specimen) Status() Status {
	for _, status := range []Status{Failed, Passed} {
		if slices.ContainsFunc(s.Runs, func(run *Run) bool { return run.Status == status }) {
			return status
		}
	}
	return Skipped
}

// maxAhead bounds how far the runners get ahead of the report, and so the memory.
const maxAhead = 256

type task struct {
	*Run
	of *Specimen
}

type session struct {
	*Options
	queues map[string]chan task
	failed atomic.Bool
}

// Test runs the specimens that paths name. Unless a path cannot be read, it
// returns a report whatever the error.
func Test(ctx context.Context, paths []string, options Options) (*Report, error) {
	all, err := find(paths)
	if err != nil {
		return nil, err
	}
	heap.CollectLessOften()
	files := shard(all, options.Shard, options.Shards)
	s := &session{Options: &options, queues: map[string]chan task{}}
	var jobs sync.WaitGroup
	for _, host := range options.Hosts {
		queue := make(chan task, maxAhead)
		s.queues[host] = queue
		for range options.Jobs {
			jobs.Go(func() { s.work(ctx, queue) })
		}
	}
	ordered := make(chan *Specimen, maxAhead)
	go s.dispatch(files, ordered)
	report := s.collect(ordered, len(files))
	jobs.Wait()
	switch {
	case ctx.Err() != nil:
		report.Fault = envelope.Stopped(ctx)
	case len(all) == 0:
		report.Fault = envelope.NothingJudged.Errorf("there is no specimen in %s\nhint: a specimen's name ends in .yaml, .yml or .json",
			strings.Join(paths, ", "))
	case len(report.Runs) == 0 && !s.picksAny(all):
		report.Fault = envelope.NothingJudged.Errorf("no specimen matches --run %q", options.Pattern)
	default:
		report.Fault = report.verdict(&options)
	}
	return report, report.Fault
}

// picksAny reports whether any shard has a run. An empty shard passes only then.
func (s *session) picksAny(files []string) bool {
	return s.Shards > 1 && slices.ContainsFunc(files, func(path string) bool { return len(s.plan(path).Runs) > 0 })
}

func shard(files []string, index, count int) (picked []string) {
	for i := max(index, 1) - 1; i < len(files); i += max(count, 1) {
		picked = append(picked, files[i])
	}
	return picked
}

func (s *session) dispatch(files []string, ordered chan<- *Specimen) {
	for _, path := range files {
		specimen := s.plan(path)
		ordered <- specimen
		for _, run := range specimen.Runs {
			if specimen.loaded != nil {
				s.queues[run.Host] <- task{run, specimen}
			}
		}
	}
	close(ordered)
	for _, queue := range s.queues {
		close(queue)
	}
}

func (s *session) plan(path string) *Specimen {
	picks := func(name string) bool {
		return s.Pattern == nil || s.Pattern.MatchString(name) || s.Pattern.MatchString(path)
	}
	loaded, err := load(path)
	specimen := &Specimen{loaded: loaded}
	if err != nil {
		if picks(path) {
			run := &Run{Name: path, Path: path, Host: Local}
			s.finish(run, pool.Refusal(path, s.Run, err))
			specimen.Runs = []*Run{run}
		}
		return specimen
	}
	for _, cell := range cellsOf(loaded) {
		name := loaded.ID
		if cell != "" {
			name += "/" + cell
		}
		for _, host := range s.Hosts {
			if picks(name) {
				specimen.Runs = append(specimen.Runs, &Run{Name: name, Path: path, Cell: envelope.Text(cell), Host: host})
			}
		}
	}
	specimen.finished.Add(len(specimen.Runs))
	return specimen
}

func (s *session) collect(ordered <-chan *Specimen, total int) *Report {
	began := time.Now()
	report := &Report{Runs: []*Run{}, Grids: []*Grid{}}
	if s.Coverage {
		report.Coverage = CoverageOf(nil)
		defer report.Coverage.finish()
	}
	for specimen := range ordered {
		specimen.finished.Wait()
		if len(specimen.Runs) > 1 {
			specimen.Grid = gridOf(specimen.loaded, specimen.Runs)
		}
		if len(specimen.Runs) > 0 {
			report.add(specimen)
		}
		s.Done(specimen, total)
		for _, run := range specimen.Runs {
			if s.Coverage {
				report.Coverage.add(run)
			}
			if !s.Keep {
				run.Data, run.Sources = nil, nil
			}
		}
	}
	report.Elapsed = time.Since(began)
	return report
}
