package specimens

import (
	"cmp"
	"strconv"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A planItem is an entry of probe_plan, or of a phase's actions.
type planItem struct {
	node *document.Node
	// phase is nil in probe_plan.
	phase *runnerv1.Phase
}

// items returns the entries of the plan in order, and its phases if it has any.
func (p *planner) items(root *document.Node) (items []planItem, phases []*runnerv1.Phase) {
	flat, phased := root.Get("probe_plan"), root.Get("phases")
	switch {
	case !flat.Unset() && !phased.Unset():
		p.Fail(phased.Position, `the specimen has both "probe_plan" and "phases"`, "move the steps of probe_plan into a phase's actions")
	case !phased.Unset():
		return p.phasedItems(root)
	case len(p.actors) > 0:
		p.Fail(cmp.Or(flat, root).Position, "the specimen has actors and no phases", "write phases, each with an actor_id and its steps under actions")
	}
	for _, n := range p.List(flat, "probe_plan") {
		items = append(items, planItem{node: n})
	}
	return items, nil
}

func (p *planner) phasedItems(root *document.Node) (items []planItem, phases []*runnerv1.Phase) {
	nodes := p.List(root.Get("phases"), "phases")
	if len(nodes) == 0 {
		p.Fail(root.Get("phases").Position, "the list of phases is empty", "add one, with its steps under actions")
	}
	// lastPhase has the index of each actor's last phase.
	ids, lastPhase := map[string]bool{}, map[string]int{}
	for i, n := range nodes {
		phase := p.phase(n, i+1)
		if ids[phase.Id] {
			p.Fail(n.Position, "duplicate phase_id "+diag.Quote(phase.Id), "give each phase its own id")
		}
		ids[phase.Id], lastPhase[phase.ActorId] = true, i
		actions := p.List(n.Get("actions"), "actions")
		if len(actions) == 0 {
			p.Fail(n.Position, "the phase has no actions", "list its steps under actions, or remove it")
		}
		for _, action := range actions {
			items = append(items, planItem{action, phase})
		}
		phases = append(phases, phase)
	}
	for i, id := range p.actors {
		if _, acts := lastPhase[id]; !acts {
			p.Fail(root.Get("actors").Items[i].Position, "the actor "+diag.Quote(id)+" has no phase", "name it in a phase's actor_id, or remove it")
		}
	}
	for i, phase := range phases {
		if awaited := phase.AfterTermination; awaited != "" && lastPhase[awaited] >= i {
			p.Fail(nodes[i].Get("after_termination").Position, "the phase waits for the end of "+diag.Quote(awaited)+", which has yet to act",
				"an actor ends after its last phase, so name another whose phases all come before this one")
		}
	}
	return items, phases
}

// phase reads all but the actions of the phase that is at place, counting from 1.
func (p *planner) phase(n *document.Node, place int) *runnerv1.Phase {
	p.Object(n, "a phase", "phase_id", "actor_id", "after_termination", "actions")
	phase := &runnerv1.Phase{Id: cmp.Or(p.Optional(n, "phase_id"), "phase-"+strconv.Itoa(place))}
	if actor := n.Get("actor_id"); !actor.Unset() {
		phase.ActorId = p.actorAt(actor)
	} else if len(p.actors) > 0 {
		p.Fail(n.Position, "the phase has no actor_id", "say who takes its steps, such as actor_id: "+diag.Printable(p.actors[0]))
	}
	switch awaited := n.Get("after_termination"); {
	case awaited.Unset():
	case awaited.Kind != document.Mapping:
		phase.AfterTermination = p.actorAt(awaited)
	default:
		p.Object(awaited, "after_termination", "actor_id")
		if p.Required(awaited, "after_termination", "actor_id", "issuer") != "" {
			phase.AfterTermination = p.actorAt(awaited.Get("actor_id"))
		}
	}
	return phase
}

// planEntry writes the plan, given the node of each of the specimen's steps.
func (s *Specimen) planEntry(steps []*document.Node) document.Entry {
	if len(s.Phases) == 0 {
		return entry("probe_plan", &document.Node{Kind: document.List, Items: steps})
	}
	actions := map[string][]*document.Node{}
	for i, step := range s.Steps {
		actions[step.Step.PhaseId] = append(actions[step.Step.PhaseId], steps[i])
	}
	return entry("phases", list(s.Phases, func(phase *runnerv1.Phase) *document.Node {
		return mapping(field("phase_id", phase.Id), field("actor_id", phase.ActorId),
			section("after_termination", oneLine(mapping(field("actor_id", phase.AfterTermination)))),
			entry("actions", &document.Node{Kind: document.List, Items: actions[phase.Id]}))
	}))
}
