package load

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// maxActors bounds the workers that one run keeps alive.
const maxActors = 64

// An Actor is an entry of a specimen's "actors", as far as its policy goes.
type Actor struct {
	ID string
	// Policy is nil for an actor that runs with no sandbox.
	Policy *format.Document
}

// ReadActors returns one actor for each item of a specimen's "actors". It refuses what would set one policy for them all.
func ReadActors(d *document.Decoder, root *document.Node) (actors []Actor) {
	n := root.Get("actors")
	if n.Unset() {
		return nil
	}
	refuseCommonPolicy(d, root)
	items := d.List(n, "actors")
	if len(items) == 0 || len(items) > maxActors {
		d.Fail(n.Position, fmt.Sprintf("the specimen has %d actors", len(items)), fmt.Sprintf("list from 1 to %d, or write a policy in their place", maxActors))
		return nil
	}
	for _, item := range items {
		d.Object(item, "an actor", "actor_id", "policy", "sandbox", "equipment", "required_entitlements")
		actor := Actor{ID: d.Required(item, "an actor", "actor_id", "app")}
		if slices.ContainsFunc(actors, func(other Actor) bool { return other.ID == actor.ID }) {
			d.Fail(item.Position, "duplicate actor_id "+diag.Quote(actor.ID), "give each actor its own id")
		}
		checkSandboxMode(d, item)
		if section := actorSection(item); section != nil {
			actor.Policy = new((&sectionReader{d, "actors." + actor.ID + ".policy.", mayInclude}).read(section))
		}
		actors = append(actors, actor)
	}
	return actors
}

// Sections returns a specimen's "policy", or that of each actor that has one.
func Sections(root *document.Node) (sections []*document.Node) {
	if section := root.Get("policy"); !section.Unset() {
		sections = append(sections, section)
	}
	if actors := root.Get("actors"); actors != nil {
		for _, actor := range actors.Items {
			if section := actorSection(actor); section != nil {
				sections = append(sections, section)
			}
		}
	}
	return sections
}

// actorSection returns an actor's "policy", in either place where it may be written, or nil.
func actorSection(actor *document.Node) *document.Node {
	for _, section := range []*document.Node{actor.Get("policy"), actor.Get("sandbox").Get("policy")} {
		if !section.Unset() {
			return section
		}
	}
	return nil
}

// checkSandboxMode makes sure that an actor runs unconfined only where the specimen says so.
func checkSandboxMode(d *document.Decoder, actor *document.Node) {
	const hint = "give it a policy, or write sandbox: {mode: unapplied} to run it with no sandbox"
	sandbox, hasPolicy := actor.Get("sandbox"), actorSection(actor) != nil
	if sandbox.Unset() {
		if !hasPolicy {
			d.Fail(actor.Position, "the actor has no policy", hint)
		}
		return
	}
	if !actor.Get("policy").Unset() {
		d.Fail(sandbox.Position, `the actor has both "policy" and "sandbox"`, "keep one: policy is short for sandbox: {mode: apply, policy: ...}")
	}
	d.Object(sandbox, "sandbox", "mode", "policy")
	if d.Required(sandbox, "the sandbox", "mode", "apply") == "" {
		return
	}
	switch mode := d.OneOf(sandbox.Get("mode"), "sandbox mode", "apply", "unapplied"); {
	case mode == "apply" && !hasPolicy:
		d.Fail(sandbox.Position, "the actor has no policy to apply", hint)
	case mode == "unapplied" && hasPolicy:
		d.Fail(sandbox.Position, "the sandbox is unapplied, so its policy would be ignored", "write mode: apply, or remove the policy")
	}
}

func refuseCommonPolicy(d *document.Decoder, root *document.Node) {
	if n := root.Get("policy"); !n.Unset() {
		d.Fail(n.Position, `the specimen has both "policy" and "actors"`, "give each actor its own policy; a YAML anchor shares one")
	}
	for _, cell := range d.Mapping(root.Get("matrix"), "matrix") {
		for _, key := range []string{"policy", "launcher"} {
			if n := cell.Value.Get(key); !n.Unset() {
				d.Fail(n.Position, "a cell cannot replace the "+key+" of actors", "vary their policies with params")
			}
		}
	}
}

// ActorCells returns a cell for each actor of a specimen, and for each in each cell of its matrix, so that
// all their policies can be reviewed. An actor with no sandbox has a cell with no policy.
// Any other file has no such cells.
func ActorCells(tree host.Files, file sbpl.Source) ([]Cell, error) {
	if !isSpecimen(file) {
		return nil, nil
	}
	return document.Decode(file.Name, file.Text, filepath.Dir(file.Name), func(d *document.Decoder, root *document.Node) (cells []Cell) {
		if root.Get("actors").Unset() {
			return nil
		}
		d.Files = tree
		CheckSpecimenKeys(d, root)
		actors, matrix := ReadActors(d, root), []Cell{{}}
		for _, e := range d.Mapping(root.Get("matrix"), "matrix") {
			matrix = append(matrix, ReadCell(d, e))
		}
		matrix[0].OutsideMatrix = len(matrix) > 1
		for _, cell := range matrix {
			for _, actor := range actors {
				cells = append(cells, actor.in(cell))
			}
		}
		return cells
	})
}

func (a Actor) in(cell Cell) Cell {
	if cell.Name != "" {
		cell.Name += ", "
	}
	cell.Name, cell.Actor = cell.Name+"actor "+a.ID, a.ID
	if cell.Policy = a.Policy; a.Policy != nil {
		cell.Launcher = a.Policy.Launcher
	}
	return cell
}

// NeedsMatrix reports whether the cell is an actor's that lacks parameters, which its matrix is left to supply.
func (c Cell) NeedsMatrix(env format.Environment) bool {
	if !c.OutsideMatrix {
		return false
	}
	p, err := Compile(c.Apply(format.Document{}, env))
	return err != nil && p != nil && len(p.ParamsMissing) > 0
}
