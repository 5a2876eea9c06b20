package specimens

import (
	"cmp"
	"math"
	"path/filepath"
	"strings"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func (d *decoder) specimen(root *node) *Specimen {
	if root.kind != mappingNode {
		d.mismatch(root, "a specimen", "a mapping", "a specimen is JSON or YAML that names its profile, such as policy: {file: profile.sb}")
	}
	// A later version may have keys that this one does not know.
	d.version(root, "schema_version")
	d.object(root, "the specimen", "specimen_id", "policy", "runner", "fixtures", "probe_plan", "matrix",
		"instrumentation", "run_kind", "description", "schema_version", "$schema")
	if root.get("policy").unset() {
		d.fail(root.position, "the specimen has no policy", "add one, such as policy: {file: profile.sb}")
	}
	if d.fault != nil {
		return nil
	}
	s := &Specimen{
		ID:          cmp.Or(d.optional(root, "specimen_id"), defaultID(d.name)),
		RunKind:     d.optional(root, "run_kind"),
		Description: d.optional(root, "description"),
		Path:        d.name,
		Policy:      d.policy(root.get("policy"), "policy."),
		Runner:      d.runner(root.get("runner")),
		Fixtures:    d.fixtures(root.get("fixtures")),
		Ports:       d.instrumentation(root.get("instrumentation")),
		Matrix:      d.matrix(root.get("matrix")),
	}
	s.Steps = d.plan(root.get("probe_plan"), s.Matrix)
	return s
}

func defaultID(name string) string {
	base := filepath.Base(name)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

func (d *decoder) runner(n *node) Runner {
	if n.unset() {
		return Runner{}
	}
	if n.kind == stringNode {
		switch n.text {
		case "standard", "debuggable", "pledge", "byoxpc", "machme":
			return Runner{Mode: n.text}
		default:
			return Runner{ID: n.text}
		}
	}
	d.object(n, "runner", "mode", "id", "service", "required_entitlements")
	return Runner{
		Mode:                 d.optional(n, "mode"),
		ID:                   d.optional(n, "id"),
		Service:              d.optional(n, "service"),
		RequiredEntitlements: d.texts(n.get("required_entitlements"), "required_entitlements"),
	}
}

func (d *decoder) matrix(n *node) []Cell {
	var cells []Cell
	for _, e := range d.mapping(n, "matrix") {
		if e.key == "" {
			d.fail(e.position, "a matrix cell has no name", "name it, so that results and expect_in can refer to it")
		}
		d.object(e.value, "matrix cell "+quote(e.key), "runner", "params")
		cell := Cell{Name: e.key, Params: d.params(e.value.get("params"))}
		if runner := e.value.get("runner"); !runner.unset() {
			cell.Runner = new(d.runner(runner))
		}
		cells = append(cells, cell)
	}
	return cells
}

// instrumentation leaves kinds and phases unchecked: which ones exist is for
// the runner to say, port by port.
func (d *decoder) instrumentation(n *node) []*runnerv1.Port {
	d.version(n, "version")
	d.object(n, "instrumentation", "version", "ports")
	var ports []*runnerv1.Port
	for _, item := range d.list(n.get("ports"), "ports") {
		d.object(item, "a port", "kind", "phase", "label", "sleep_ms", "path", "symbol", "size_bytes", "keys", "expected", "reveal_values")
		port := &runnerv1.Port{
			Kind:   d.required(item, "a port", "kind", "debug_wait"),
			Phase:  d.optional(item, "phase"),
			Path:   d.optional(item, "path"),
			Symbol: d.optional(item, "symbol"),
			Keys:   d.texts(item.get("keys"), "keys"),
			Label:  d.optional(item, "label"),
		}
		for _, e := range d.mapping(item.get("expected"), "expected") {
			if port.Expected == nil {
				port.Expected = map[string]string{}
			}
			port.Expected[e.key] = d.optional(item.get("expected"), e.key)
		}
		switch reveal := d.optional(item, "reveal_values"); strings.ToLower(reveal) {
		case "true":
			port.RevealValues = true
		case "", "false":
		default:
			d.fail(item.get("reveal_values").position, "reveal_values is "+quote(reveal), "write true or false")
		}
		port.SizeBytes, _ = d.number(item, "size_bytes", math.MaxInt64)
		if sleep, ok := d.number(item, "sleep_ms", math.MaxUint32); ok {
			port.SleepMs = &sleep
		}
		ports = append(ports, port)
	}
	return ports
}
