package load

import (
	"cmp"
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A Cell is what one cell of a specimen's matrix does to the policy, and to the process that it confines.
type Cell struct {
	Name string
	// Policy, unless it is nil, replaces the specimen's but for the launcher and the parameters that it does not set.
	Policy *format.Document
	// Params are laid over the policy's own.
	Params map[string]string
	// Launcher replaces the specimen's unless it is nil. An empty one means our own back end.
	Launcher []string
	// OS is empty for whichever system is at hand.
	OS string
	// Entitlements replace the process's own unless they are nil.
	Entitlements Entitlements
	// Actor is the id of the actor whose policy this is, in a specimen that has actors.
	Actor string
	// OutsideMatrix is set for an actor as it is without its specimen's matrix, which may supply its parameters.
	OutsideMatrix bool
}

// Apply returns a specimen's policy as it is in this cell, and what to compile it for.
// Every command that looks into a cell does so through here.
func (c Cell) Apply(d format.Document, env format.Environment) (format.Document, format.Environment) {
	if outer := d; c.Policy != nil {
		d = *c.Policy
		d.Files, d.Launcher, d.Params = outer.Files, outer.Launcher, overlay(outer.Params, d.Params)
	}
	if c.Launcher != nil {
		d.Launcher = c.Launcher
	}
	d.Params = overlay(d.Params, c.Params)
	env.OS = cmp.Or(c.OS, env.OS)
	if c.Entitlements != nil {
		env.Entitlements = c.Entitlements
	}
	return d, env
}

// ReadCell reads an entry of a specimen's "matrix", but for its runner.
func ReadCell(d *document.Decoder, e document.Entry) Cell {
	if e.Key == "" {
		d.Fail(e.Position, "a matrix cell has no name", "name it, so that results and expect_in can refer to it")
	}
	d.Object(e.Value, "matrix cell "+diag.Quote(e.Key), "runner", "params", "policy", "launcher", "os", "entitlements")
	cell := Cell{Name: e.Key, Params: Params(d, e.Value.Get("params")), Entitlements: readEntitlements(d, e.Value.Get("entitlements"))}
	if section := e.Value.Get("policy"); !section.Unset() {
		cell.Policy = new((&sectionReader{d, "matrix." + e.Key + ".policy.", mayInclude}).read(section))
		if len(cell.Policy.Launcher) > 0 || !section.Get("launcher").Unset() {
			cell.Launcher = append([]string{}, cell.Policy.Launcher...)
		}
		cell.Policy.Launcher = nil
	}
	if launcher := e.Value.Get("launcher"); !launcher.Unset() {
		if !e.Value.Get("policy").Get("launcher").Unset() {
			d.Fail(launcher.Position, "the cell sets a launcher twice", "keep this one, or the one in its policy")
		}
		cell.Launcher = append([]string{}, Launcher(d, launcher)...)
	}
	if system := e.Value.Get("os"); !system.Unset() {
		cell.OS = d.OneOf(system, "os", "linux", "macos", "openbsd")
	}
	return cell
}

// Matrix returns the cells of a file that [Parse] takes. Only a specimen has any.
func Matrix(file sbpl.Source) ([]Cell, error) { return MatrixIn(host.Disk{}, file) }

// MatrixIn is [Matrix] for a specimen that finds the files which it names in tree.
func MatrixIn(tree host.Files, file sbpl.Source) ([]Cell, error) {
	if !isSpecimen(file) {
		return nil, nil
	}
	return document.Decode(file.Name, file.Text, filepath.Dir(file.Name), func(d *document.Decoder, root *document.Node) (cells []Cell) {
		d.Files = tree
		for _, e := range d.Mapping(root.Get("matrix"), "matrix") {
			cells = append(cells, ReadCell(d, e))
		}
		return cells
	})
}
