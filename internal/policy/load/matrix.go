package load

import (
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A Cell is what one cell of a specimen's matrix does to the policy.
type Cell struct {
	Name string
	// Params are laid over the policy's own.
	Params map[string]string
}

// Apply returns a specimen's policy as it is in this cell.
func (c Cell) Apply(d format.Document) format.Document {
	d.Params = overlay(d.Params, c.Params)
	return d
}

// ReadCell reads an entry of a specimen's "matrix", but for its runner.
func ReadCell(d *document.Decoder, e document.Entry) Cell {
	if e.Key == "" {
		d.Fail(e.Position, "a matrix cell has no name", "name it, so that results and expect_in can refer to it")
	}
	d.Object(e.Value, "matrix cell "+diag.Quote(e.Key), "runner", "params")
	return Cell{Name: e.Key, Params: Params(d, e.Value.Get("params"))}
}

// Matrix returns the cells of a file that [Parse] takes. Only a specimen has any.
func Matrix(file sbpl.Source) ([]Cell, error) { return MatrixIn(host.Disk{}, file) }

// MatrixIn is [Matrix] for a specimen that finds the files which it names in tree.
func MatrixIn(tree host.Files, file sbpl.Source) ([]Cell, error) {
	if !isSpecimen(file) {
		return nil, nil
	}
	return document.Decode(file.Name, file.Text, "", func(d *document.Decoder, root *document.Node) (cells []Cell) {
		d.Files = tree
		for _, e := range d.Mapping(root.Get("matrix"), "matrix") {
			cells = append(cells, ReadCell(d, e))
		}
		return cells
	})
}
