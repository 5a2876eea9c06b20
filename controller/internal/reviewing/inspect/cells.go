package inspect

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/git"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A side is one of the two files that are compared.
type side struct {
	document format.Document
	cells    []load.Cell
	// hasActors is set for a specimen that has no document, but a cell for each actor.
	hasActors bool
	// fixtures is equal for two specimens with the same fixtures.
	fixtures string
	// revision is what the side reads its files from. It is nil for the disk.
	revision *git.Revision
}

func readSide(file sbpl.Source, formatName string, revision *git.Revision) (s side, err error) {
	s.revision = revision
	var tree host.Files = host.Disk{}
	if revision != nil {
		tree = revision
	}
	if formatName == "" {
		s.cells, err = actorCells(tree, file)
	}
	if s.hasActors = len(s.cells) > 0; err == nil && !s.hasActors {
		if s.document, err = load.ParseIn(tree, formatName, file); err == nil && s.document.HasVariables {
			s.cells, err = load.MatrixIn(tree, file)
		}
	}
	// Only then is a copied file read.
	if len(s.document.Launcher) > 0 || slices.ContainsFunc(s.cells, func(cell load.Cell) bool { return len(cell.Launcher) > 0 }) {
		s.fixtures = fixturesOf(tree, file)
	}
	return s, s.blame(err)
}

// actorCells is [load.ActorCells], with a policy that allows everything for an actor that has no sandbox.
func actorCells(tree host.Files, file sbpl.Source) ([]load.Cell, error) {
	cells, err := load.ActorCells(tree, file)
	for i, cell := range cells {
		if cell.Policy == nil {
			cells[i].Policy, cells[i].Params = new(load.Text(file.Name+"#unapplied", "(version 1) (allow default)")), nil
		}
	}
	return cells, err
}

// compile is [load.Compile] with the side's own imports and links.
func (s side) compile(document format.Document, env format.Environment) (*format.Policy, error) {
	if s.revision != nil {
		env = load.In(s.revision, env)
	}
	p, err := load.Compile(document, env)
	return p, s.blame(err)
}

// blame names the revision in an error, as the file that it cites is not the one on the disk.
func (s side) blame(err error) error {
	if err == nil || s.revision == nil {
		return err
	}
	return fmt.Errorf("at %s: %w", s.revision.Name, err)
}

// variants are the policy outside any cell, as "exec -f" takes it, and then in each. The first
// is left out if it lacks parameters that cells supply.
func (s side) variants(env format.Environment) []load.Cell {
	if s.hasActors {
		if s.revision != nil {
			env = load.In(s.revision, env)
		}
		return slices.DeleteFunc(slices.Clone(s.cells), func(cell load.Cell) bool { return cell.NeedsMatrix(env) })
	}
	if len(s.cells) > 0 {
		if p, err := s.compile(s.document, env); err != nil && p != nil && len(p.ParamsMissing) > 0 {
			return s.cells
		}
	}
	return append([]load.Cell{{}}, s.cells...)
}

// counterpart picks the old variant that a new one is compared with: the one of its name, or else
// one that sets the same and so was only renamed, or else the first. An actor that was there before is compared only with itself.
func counterpart(cell load.Cell, old []load.Cell) load.Cell {
	if own := slices.DeleteFunc(slices.Clone(old), func(other load.Cell) bool { return other.Actor != cell.Actor }); len(own) > 0 {
		old = own
	}
	i := slices.IndexFunc(old, func(other load.Cell) bool { return other.Name == cell.Name })
	if i < 0 {
		i = slices.IndexFunc(old, func(other load.Cell) bool { return reflect.DeepEqual(anonymous(other), anonymous(cell)) })
	}
	return old[max(i, 0)]
}

// anonymous returns a cell without the names that tell where it was written.
func anonymous(cell load.Cell) load.Cell {
	cell.Name, cell.Actor, cell.OutsideMatrix = "", "", false
	if len(cell.Params) == 0 {
		cell.Params = nil
	}
	if cell.Policy != nil {
		cell.Policy = new(withoutNames(*cell.Policy))
	}
	return cell
}

func withoutNames(d format.Document) format.Document {
	d.Files, d.Sources = nil, slices.Clone(d.Sources)
	for i := range d.Sources {
		d.Sources[i].Name = ""
	}
	if d.Pledge != nil {
		d.Pledge = &pledge.Spec{Promises: d.Pledge.Promises, ExecPromises: d.Pledge.ExecPromises, Unveil: slices.Clone(d.Pledge.Unveil)}
		for i := range d.Pledge.Unveil {
			d.Pledge.Unveil[i].Line = 0
		}
	}
	return d
}

// exploreCell compares the old side in one cell with the new side in another.
func exploreCell(comparer *review.Comparer, sides [2]side, cells [2]load.Cell, env format.Environment) (*review.Difference, error) {
	var documents [2]format.Document
	var envs [2]format.Environment
	for i, cell := range cells {
		documents[i], envs[i] = cell.Apply(sides[i].document, env)
	}
	// What two systems spell differently is no change of the policy.
	envs[0].OS = envs[1].OS
	found, where := &review.Difference{}, ""
	if cells[1].Name != "" {
		where = placeOf(cells[1]) + ", "
	}
	if documents[0].Format != format.None && documents[1].Format != format.None {
		var err error
		if found, err = explore(comparer, sides, documents, envs); err != nil {
			return nil, err
		}
	} else if !reflect.DeepEqual(withoutNames(documents[0]), withoutNames(documents[1])) {
		found.Doubt("%sa policy that only its launcher understands has changed", where)
	}
	if before, after := documents[0].Launcher, documents[1].Launcher; !slices.Equal(before, after) {
		found.Doubt("%sthe launcher changed from %q to %q, and only a run shows what a launcher allows", where, before, after)
	} else if len(after) > 0 && sides[0].fixtures != sides[1].fixtures {
		found.Doubt("%sthe fixtures changed, and the launcher may read its policy from one", where)
	}
	return found, nil
}

func placeOf(cell load.Cell) string {
	if cell.Name == "" {
		return "outside the matrix"
	}
	return "in the cell " + diag.Quote(cell.Name)
}

// exploreCells compares each variant of the new side with its counterpart. A change that all
// of them have is listed once.
func exploreCells(before, after side, env format.Environment) (*review.Difference, error) {
	all, comparer := &review.Difference{}, review.NewComparer()
	old, variants := before.variants(env), after.variants(env)
	cellsWith := map[changeKey][]string{}
	for i, cell := range variants {
		if i > 0 && !comparer.Spend(0) {
			all.Doubt("the matrix is too large to compare in full, from the cell %q on", cell.Name)
			break
		}
		found, err := exploreCell(comparer, [2]side{before, after}, [2]load.Cell{counterpart(cell, old), cell}, env)
		if err != nil {
			return nil, err
		}
		for _, doubt := range found.Doubts {
			all.Doubt("%s", doubt)
		}
		all.Assumed = append(all.Assumed, found.Assumed...)
		for _, change := range found.Changes {
			key := keyOf(change)
			if cellsWith[key] == nil {
				all.Changes = append(all.Changes, change)
			}
			cellsWith[key] = append(cellsWith[key], placeOf(cell))
		}
	}
	for i, change := range all.Changes {
		if places := cellsWith[keyOf(change)]; len(places) < len(variants) {
			all.Changes[i].Conditions = append([]string{"it runs " + strings.Join(places, " or ")}, change.Conditions...)
		}
	}
	all.Assumed = slices.Compact(slices.Sorted(slices.Values(all.Assumed)))
	review.Sort(all.Changes)
	return all, nil
}
