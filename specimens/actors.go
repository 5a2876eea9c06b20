package specimens

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func readActors(d *document.Decoder, root *document.Node) (actors []*runnerv1.Actor) {
	for i, written := range load.ReadActors(d, root) {
		n := root.Get("actors").Items[i]
		actor := &runnerv1.Actor{Id: written.ID, RequiredEntitlements: d.Texts(n.Get("required_entitlements"), "required_entitlements")}
		if written.Policy != nil {
			actor.Policy = policywire.Encode(*written.Policy)
		}
		if equipment := n.Get("equipment"); !equipment.Unset() {
			actor.Unentitled = d.OneOf(equipment, "equipment", "selected", "unentitled") == "unentitled"
		}
		actors = append(actors, actor)
	}
	return actors
}

// actorAt returns the actor's id that n holds, and refuses one that is not declared.
func (p *planner) actorAt(n *document.Node) string {
	id := p.Text(n, "an actor's id")
	switch {
	case len(p.actors) == 0:
		p.Fail(n.Position, "there is no actor "+diag.Quote(id), "declare it under actors, or remove this key")
	case !slices.Contains(p.actors, id):
		p.Fail(n.Position, "there is no actor "+diag.Quote(id), diag.Printable(document.Suggest(id, p.actors)))
	}
	return id
}

func actorsNode(actors []*runnerv1.Actor) (*document.Node, error) {
	all := &document.Node{Kind: document.List}
	for _, actor := range actors {
		sandbox := oneLine(mapping(field("mode", "unapplied")))
		if actor.Policy != nil {
			policy, err := policyNode(policywire.Decode(actor.Policy), nil)
			if err != nil {
				return nil, err
			}
			sandbox = mapping(field("mode", "apply"), entry("policy", policy))
		}
		var equipment string
		if actor.Unentitled {
			equipment = "unentitled"
		}
		all.Items = append(all.Items, mapping(field("actor_id", actor.Id), entry("sandbox", sandbox), field("equipment", equipment),
			section("required_entitlements", oneLine(list(actor.RequiredEntitlements, text)))))
	}
	return all, nil
}
