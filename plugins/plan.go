package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/plugins/internal/scratch"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A plan is one specimen, in the runner. It has what the specimen's actors share.
type plan struct {
	backend     Backend
	description Description
	probes      probeSet
	// whole is the request, with the steps of every actor.
	whole *runnerv1.RunRequest
	// send ends the plan's context when it fails.
	send func(*runnerv1.RunResponse)
	// flush sends at once the events that send is holding.
	flush func()
	// standby returns nil unless a worker is already waiting.
	standby func() *standby

	dir *scratch.Dir
	// runs has one for each actor, or just one if there are no actors.
	runs      []*run
	logStatus string
	kept      keptFiles
}

// execute runs the specimen. By its return the workers and ${WORK} are gone.
func (p *plan) execute(ctx context.Context) (err error) {
	phases, err := phasesOf(p.whole)
	if err != nil {
		return badRequest(err)
	}
	for _, request := range p.whole.ByActor() {
		r := &run{plan: p, request: request}
		if err := r.admit(); err != nil {
			return r.named(err)
		}
		p.runs = append(p.runs, r)
	}
	if p.dir, err = scratch.Make(p.whole.GetOptions().GetScratchDir()); err != nil {
		return err
	}
	p.kept = keptFiles{}
	defer func() { err = errors.Join(err, p.kept.remove(), p.dir.Close()) }()
	if err := p.dir.MakeFixtures(ctx, p.whole); err != nil {
		return badRequest(err)
	}
	for _, r := range p.runs {
		defer r.close()
		if err := r.prepare(ctx); err != nil {
			return r.named(err)
		}
	}
	for _, r := range p.runs {
		r.announce()
		r.admitPorts()
	}
	// Every worker is confined before any acts, so that none can meet another that is not yet.
	for _, r := range p.runs {
		if err := r.begin(ctx); err != nil {
			return r.named(err)
		}
	}
	for _, phase := range phases {
		if err := p.runPhase(ctx, phase); err != nil {
			return err
		}
	}
	for _, r := range p.runs {
		r.finish(ctx)
	}
	return nil
}

// runOf returns nil for an unknown actor. A specimen with no actors has one run, whose id is empty.
func (p *plan) runOf(actorID string) *run {
	if i := slices.IndexFunc(p.runs, func(r *run) bool { return r.actorID() == actorID }); i >= 0 {
		return p.runs[i]
	}
	return nil
}

func (p *plan) predictOnly() bool { return p.whole.GetOptions().GetPredictOnly() }

func (p *plan) wantsLog() bool { return !p.predictOnly() && !p.whole.GetOptions().GetNoLogCapture() }

// noteLogStatus keeps the worst status, as the log is captured only if every actor's is.
func (p *plan) noteLogStatus(status string) {
	if p.logStatus == "" || p.logStatus == logCaptured {
		p.logStatus = status
	}
}

func (r *run) actorID() string { return r.request.SoleActor().GetId() }

// named says which actor an error is about, if there are actors.
func (r *run) named(err error) error {
	if r.actorID() == "" {
		return err
	}
	return fmt.Errorf("actor %q: %w", r.actorID(), err)
}
