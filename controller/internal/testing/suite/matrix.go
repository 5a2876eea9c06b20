package suite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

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
	cell, variant := specimen.Matrix[i], *specimen
	variant.Matrix, variant.Policy, variant.Steps = nil, proto.CloneOf(specimen.Policy), slices.Clone(specimen.Steps)
	if cell.Runner != nil {
		variant.Runner = *cell.Runner
	}
	variant.Policy.Params = map[string]string{}
	maps.Copy(variant.Policy.Params, specimen.Policy.Params)
	maps.Copy(variant.Policy.Params, cell.Params)
	for i, step := range variant.Steps {
		if expectation, ok := step.ExpectIn[name]; ok {
			variant.Steps[i].Expect = expectation
		}
	}
	return &variant, nil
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
}

// Label names a column, with its host only if the grid has several.
func (g *Grid) Label(c Column) string {
	if !slices.ContainsFunc(g.Columns, func(other Column) bool { return other.Host != c.Host }) {
		return string(c.Cell)
	}
	return strings.TrimSpace(string(c.Cell) + " " + c.Host)
}

// A Row is one step, with a square for each column.
type Row struct {
	StepID  string   `json:"step_id"`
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
	grid.Columns = envelope.Map(runs, func(run *Run) Column { return Column{run.Cell, run.Host} })
	for i, step := range specimen.Steps {
		row := Row{StepID: step.Step.GetId(), Modelled: step.Step.GetNever() != nil}
		inCell := map[envelope.Text]evidence.Verdict{}
		for _, run := range runs {
			square := Square{Verdict: evidence.NotRun}
			if steps := run.Evidence().Steps; i < len(steps) {
				square = Square{steps[i].Verdict, steps[i].Passed}
			}
			if square.Verdict.Definite() {
				earlier, seen := inCell[run.Cell]
				row.HostsDisagree = row.HostsDisagree || seen && earlier != square.Verdict
				inCell[run.Cell] = square.Verdict
			}
			row.Squares = append(row.Squares, square)
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}
