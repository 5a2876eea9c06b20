package specimens

import (
	"cmp"
	"math"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func readSpecimen(d *document.Decoder, root *document.Node) *Specimen {
	if root.Kind != document.Mapping {
		d.Mismatch(root, "a specimen", "a mapping", "a specimen is JSON or YAML that names its profile, such as policy: {file: profile.sb}")
	}
	load.CheckSpecimenKeys(d, root)
	if root.Get("policy").Unset() {
		d.Fail(root.Position, "the specimen has no policy", "add one, such as policy: {file: profile.sb}")
	}
	if d.Failed() {
		return nil
	}
	s := &Specimen{
		ID:          cmp.Or(d.Optional(root, "specimen_id"), defaultID(d.Name)),
		RunKind:     d.Optional(root, "run_kind"),
		Description: d.Optional(root, "description"),
		Path:        d.Name,
		Policy:      policywire.Encode(load.Section(d, root.Get("policy"))),
		Runner:      readRunner(d, root.Get("runner")),
		Fixtures:    readFixtures(d, root.Get("fixtures")),
		Ports:       readInstrumentation(d, root.Get("instrumentation")),
		Matrix:      readMatrix(d, root.Get("matrix")),
	}
	s.Steps = readPlan(d, root.Get("probe_plan"), s.Matrix)
	return s
}

func defaultID(name string) string {
	base := filepath.Base(name)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

func readRunner(d *document.Decoder, n *document.Node) Runner {
	if n.Unset() {
		return Runner{}
	}
	if n.Kind == document.String {
		switch n.Text {
		case "standard", "debuggable", "pledge", "byoxpc", "machme":
			return Runner{Mode: n.Text}
		default:
			return Runner{ID: n.Text}
		}
	}
	d.Object(n, "runner", "mode", "id", "service", "required_entitlements")
	return Runner{
		Mode:                 d.Optional(n, "mode"),
		ID:                   d.Optional(n, "id"),
		Service:              d.Optional(n, "service"),
		RequiredEntitlements: d.Texts(n.Get("required_entitlements"), "required_entitlements"),
	}
}

func readMatrix(d *document.Decoder, n *document.Node) []Cell {
	var cells []Cell
	for _, e := range d.Mapping(n, "matrix") {
		read := load.ReadCell(d, e)
		cell := Cell{Name: read.Name, Params: read.Params}
		if runner := e.Value.Get("runner"); !runner.Unset() {
			cell.Runner = new(readRunner(d, runner))
		}
		cells = append(cells, cell)
	}
	return cells
}

// readInstrumentation leaves kinds and phases unchecked: which ones exist is for
// the runner to say, port by port.
func readInstrumentation(d *document.Decoder, n *document.Node) []*runnerv1.Port {
	d.Version(n, "version")
	d.Object(n, "instrumentation", "version", "ports")
	var ports []*runnerv1.Port
	for _, item := range d.List(n.Get("ports"), "ports") {
		d.Object(item, "a port", "kind", "phase", "label", "sleep_ms", "path", "symbol", "size_bytes", "keys", "expected", "reveal_values")
		port := &runnerv1.Port{
			Kind:   d.Required(item, "a port", "kind", "debug_wait"),
			Phase:  d.Optional(item, "phase"),
			Path:   d.Optional(item, "path"),
			Symbol: d.Optional(item, "symbol"),
			Keys:   d.Texts(item.Get("keys"), "keys"),
			Label:  d.Optional(item, "label"),
		}
		for _, e := range d.Mapping(item.Get("expected"), "expected") {
			if port.Expected == nil {
				port.Expected = map[string]string{}
			}
			port.Expected[e.Key] = ""
			if !e.Value.Unset() {
				port.Expected[e.Key] = d.Text(e.Value, e.Key)
			}
		}
		switch reveal := d.Optional(item, "reveal_values"); strings.ToLower(reveal) {
		case "true":
			port.RevealValues = true
		case "", "false":
		default:
			d.Fail(item.Get("reveal_values").Position, "reveal_values is "+diag.Quote(reveal), "write true or false")
		}
		port.SizeBytes, _ = d.Number(item, "size_bytes", math.MaxInt64)
		if sleep, ok := d.Number(item, "sleep_ms", math.MaxUint32); ok {
			port.SleepMs = &sleep
		}
		ports = append(ports, port)
	}
	return ports
}
