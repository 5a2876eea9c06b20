package runnerv1

import "slices"

// ByActor returns the request as each actor sees it, in the order of the actors: with
// that actor alone, and its policy, entitlements, phases and steps. These share their
// parts with the original. A request that has no actors is returned alone.
func (x *RunRequest) ByActor() []*RunRequest {
	if len(x.GetActors()) == 0 {
		return []*RunRequest{x}
	}
	var views []*RunRequest
	for _, actor := range x.Actors {
		view := &RunRequest{
			SpecimenId: x.SpecimenId, Fixtures: x.Fixtures, Options: x.Options,
			Actors: []*Actor{actor}, Policy: actor.GetPolicy(),
		}
		if !actor.GetUnentitled() {
			view.Entitlements = x.Entitlements
		}
		view.Phases = slices.DeleteFunc(slices.Clone(x.Phases), func(p *Phase) bool { return p.GetActorId() != actor.GetId() })
		view.Steps = slices.DeleteFunc(slices.Clone(x.Steps), func(s *Step) bool { return view.PhaseOf(s) == nil })
		views = append(views, view)
	}
	return views
}

// SoleActor returns the actor of a request that [RunRequest.ByActor] made, or nil.
func (x *RunRequest) SoleActor() *Actor {
	if len(x.GetActors()) != 1 {
		return nil
	}
	return x.Actors[0]
}

// Unapplied reports whether the request is that of an actor with no sandbox.
func (x *RunRequest) Unapplied() bool {
	return x.SoleActor() != nil && x.SoleActor().GetPolicy() == nil
}

// PhaseOf returns the phase that a step names, or nil.
func (x *RunRequest) PhaseOf(step *Step) *Phase {
	for _, phase := range x.GetPhases() {
		if phase.GetId() == step.GetPhaseId() {
			return phase
		}
	}
	return nil
}
