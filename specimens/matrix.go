package specimens

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Cell is one run of a specimen's matrix.
type Cell struct {
	load.Cell
	// Runner is nil when the cell uses the specimen's runner.
	Runner *Runner
}

// In returns the specimen as it is in one cell of its matrix.
func (s *Specimen) In(cell Cell) *Specimen {
	variant := *s
	variant.Matrix, variant.Policy, variant.Actors = nil, cell.applyTo(s.Policy), nil
	for _, actor := range s.Actors {
		actor = proto.CloneOf(actor)
		actor.Policy = cell.applyTo(actor.Policy)
		variant.Actors = append(variant.Actors, actor)
	}
	variant.OS, variant.Entitlements = cell.OS, cell.Entitlements
	if cell.Runner != nil {
		variant.Runner = *cell.Runner
	}
	variant.Steps, variant.Ports = slices.Clone(s.Steps), slices.Clone(s.Ports)
	for i, step := range variant.Steps {
		if expectation, ok := step.ExpectIn[cell.Name]; ok {
			variant.Steps[i].Expect = expectation
		}
	}
	for i, port := range variant.Ports {
		if expectation, ok := port.ExpectIn[cell.Name]; ok {
			variant.Ports[i].Expect = expectation
		}
	}
	return &variant
}

// applyTo returns a policy as it is in the cell. Where there is none, there is none in the cell.
func (c Cell) applyTo(policy *runnerv1.Policy) *runnerv1.Policy {
	if policy == nil {
		return nil
	}
	applied, _ := c.Apply(policywire.Decode(policy), format.Environment{})
	return policywire.Encode(applied)
}

func readMatrix(d *document.Decoder, n *document.Node) []Cell {
	var cells []Cell
	for _, e := range d.Mapping(n, "matrix") {
		cell := Cell{Cell: load.ReadCell(d, e)}
		if runner := e.Value.Get("runner"); !runner.Unset() {
			cell.Runner = new(readRunner(d, runner))
		}
		cells = append(cells, cell)
	}
	return cells
}

// cellNames are those that expect_in may refer to.
type cellNames map[string]bool

func namesOf(matrix []Cell) cellNames {
	names := cellNames{}
	for _, cell := range matrix {
		names[cell.Name] = true
	}
	return names
}

func (names cellNames) hint(unknown string) string {
	if len(names) == 0 {
		return "add a matrix to the specimen, or use expect"
	}
	return diag.Printable(document.Suggest(unknown, slices.Sorted(maps.Keys(names))))
}

// readExpectIn reads the expect_in of a step or a port.
func readExpectIn[E any](d *document.Decoder, n *document.Node, cells cellNames, read func(*document.Decoder, *document.Node) *E) map[string]*E {
	entries := d.Mapping(n, "expect_in")
	if len(entries) == 0 {
		return nil
	}
	expectations := make(map[string]*E, len(entries))
	for _, e := range entries {
		if !cells[e.Key] {
			d.Fail(e.Position, "the matrix has no cell "+diag.Quote(e.Key), cells.hint(e.Key))
			return nil
		}
		expectations[e.Key] = read(d, e.Value)
	}
	return expectations
}

func matrixNode(matrix []Cell) (*document.Node, error) {
	var cells []document.Entry
	for _, cell := range matrix {
		var policy, launcher, entitlements *document.Node
		if cell.Policy != nil {
			var err error
			if policy, err = policyNode(*cell.Policy, nil); err != nil {
				return nil, fmt.Errorf("in the cell %s: %w", diag.Quote(cell.Name), err)
			}
		}
		// An empty launcher and empty entitlements still replace what is outside the cell.
		if cell.Launcher != nil {
			launcher = oneLine(list(cell.Launcher, text))
		}
		if cell.Entitlements != nil {
			entitlements = sortedMapping(cell.Entitlements, entitlementNode)
		}
		cells = append(cells, entry(cell.Name, mapping(
			optional("runner", cell.Runner, runnerNode), entry("policy", policy), section("params", sortedMapping(cell.Params, text)),
			entry("launcher", launcher), field("os", cell.OS), entry("entitlements", entitlements),
		)))
	}
	return mapping(cells...), nil
}

func entitlementNode(e load.Entitlement) *document.Node {
	switch {
	case e.JSON != "":
		// The text is our own, so it parses.
		whole, _ := document.Decode("", []byte(`{"value":`+e.JSON+"}"), "", func(_ *document.Decoder, n *document.Node) *document.Node { return n.Get("value") })
		return whole
	case len(e.Values) == 0:
		return &document.Node{Kind: document.Boolean, Text: strconv.FormatBool(e.Flag)}
	}
	return oneLine(list(e.Values, text))
}
