package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/specimens"
)

// InCell returns a specimen as it is in one cell of its matrix. One that has no
// matrix has a single cell, with no name.
func InCell(specimen *specimens.Specimen, name string) (*specimens.Specimen, error) {
	if name == "" && len(specimen.Matrix) == 0 {
		return specimen, nil
	}
	i := slices.Index(cellsOf(specimen), name)
	switch {
	case len(specimen.Matrix) == 0:
		return nil, fmt.Errorf("%s has no matrix, and so no cell %q", specimen.Path, name)
	case i < 0:
		return nil, fmt.Errorf("%s has a matrix\nhint: \"sandwitness test\" runs every cell, and --cell one of: %s",
			specimen.Path, strings.Join(cellsOf(specimen), ", "))
	}
	return specimen.In(specimen.Matrix[i]), nil
}

func cellsOf(specimen *specimens.Specimen) []string {
	if len(specimen.Matrix) == 0 {
		return []string{""}
	}
	return envelope.Map(specimen.Matrix, func(cell specimens.Cell) string { return cell.Name })
}

// A Grid lays the runs of one specimen side by side.
type Grid struct {
	Name    string   `json:"name"`
	Path    string   `json:"path"`
	Columns []Column `json:"columns"`
	Rows    []Row    `json:"rows"`
}

// A Column is one run.
type Column struct {
	Cell envelope.Text `json:"cell"`
	Host string        `json:"host"`
	// Modelled is set if its verdicts are predictions.
	Modelled bool `json:"modelled"`
}

// Label names a column, with its host only if the grid has several.
func (g *Grid) Label(c Column) string {
	label := string(c.Cell)
	if slices.ContainsFunc(g.Columns, func(other Column) bool { return other.Host != c.Host }) {
		label += " " + c.Host
	}
	if c.Modelled {
		label += " (modelled)"
	}
	return strings.TrimSpace(label)
}

// A Row is one step, or one port that has an expectation, with a square for each column.
type Row struct {
	// StepID is a port's name if IsPort is set.
	StepID  string   `json:"step_id"`
	IsPort  bool     `json:"is_port"`
	Squares []Square `json:"squares"`
	// HostsDisagree is set if one host allowed what another denied, in the same cell.
	HostsDisagree bool `json:"hosts_disagree"`
	// Modelled is set for a never step.
	Modelled bool `json:"modelled"`
}

// Label names a row, and marks one whose verdicts are the model's.
func (r Row) Label() string {
	if r.Modelled {
		return r.StepID + " (modelled)"
	}
	return r.StepID
}

// A Square is a step's verdict in one run.
type Square struct {
	Verdict evidence.Verdict `json:"verdict"`
	Passed  *bool            `json:"passed"`
}

// Failed reports whether the step had an expectation that was not met.
func (s Square) Failed() bool { return s.Passed != nil && !*s.Passed }

func gridOf(specimen *specimens.Specimen, runs []*Run) *Grid {
	grid := &Grid{Name: specimen.ID, Path: specimen.Path, Rows: []Row{}}
	grid.Columns = envelope.Map(runs, func(run *Run) Column {
		return Column{run.Cell, run.Host, run.Evidence().Fidelity == evidence.Modelled}
	})
	for i, step := range specimen.Steps {
		grid.add(Row{StepID: step.Step.GetId(), Modelled: step.Step.GetNever() != nil, Squares: envelope.Map(runs, func(run *Run) Square {
			if steps := run.Evidence().Steps; i < len(steps) {
				return Square{steps[i].Verdict, steps[i].Passed}
			}
			return Square{Verdict: evidence.NotRun}
		})})
	}
	grid.addPorts(runs)
	return grid
}

// addPorts goes by the evidence, as --instrumentation may have replaced the specimen's ports.
func (g *Grid) addPorts(runs []*Run) {
	var ports []evidence.Port
	for _, run := range runs {
		if own := run.Evidence().Ports(); len(own) > 0 {
			ports = own
		}
	}
	for i := range ports {
		squares := envelope.Map(runs, func(run *Run) Square {
			if own := run.Evidence().Ports(); i < len(own) {
				return Square{own[i].Verdict, own[i].Passed}
			}
			return Square{Verdict: evidence.NotRun}
		})
		if slices.ContainsFunc(squares, func(s Square) bool { return s.Passed != nil }) {
			g.add(Row{StepID: ports[i].Name(), IsPort: true, Squares: squares})
		}
	}
}

// add adds a row, and finds whether its hosts disagree.
func (g *Grid) add(row Row) {
	inCell := map[envelope.Text]evidence.Verdict{}
	for i, square := range row.Squares {
		if cell := g.Columns[i].Cell; square.Verdict.Definite() {
			earlier, seen := inCell[cell]
			row.HostsDisagree = row.HostsDisagree || seen && earlier != square.Verdict
			inCell[cell] = square.Verdict
		}
	}
	g.Rows = append(g.Rows, row)
}
