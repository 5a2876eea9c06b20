package specimens

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Port is one piece of instrumentation.
type Port struct {
	Port *runnerv1.Port
	Line int
	// Expect is nil when the port expects nothing.
	Expect *PortExpectation
	// ExpectIn overrides Expect in the matrix cells that it names.
	ExpectIn map[string]*PortExpectation
}

// PortExpectation is met when the port ran, and every field that is set matches the evidence.
type PortExpectation struct {
	Verdict   string
	Status    string
	ErrnoName string
}

var (
	portVerdicts = []string{"allow", "deny"}
	portStatuses = []string{"ok", "error", "mismatch", "missing_entitlement", "killed", "unsupported"}
)

// readInstrumentation leaves kinds and phases unchecked: which ones exist is for
// the runner to say, port by port.
func readInstrumentation(d *document.Decoder, n *document.Node, cells cellNames) []Port {
	d.Version(n, "version")
	d.Object(n, "instrumentation", "version", "ports")
	var ports []Port
	for _, item := range d.List(n.Get("ports"), "ports") {
		d.Object(item, "a port", "kind", "phase", "label", "sleep_ms", "path", "symbol", "size_bytes", "keys", "expected", "reveal_values",
			"expect", "expect_in")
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
		ports = append(ports, Port{
			Port: port, Line: int(item.Line),
			Expect:   readPortExpectation(d, item.Get("expect")),
			ExpectIn: readExpectIn(d, item.Get("expect_in"), cells, readPortExpectation),
		})
	}
	return ports
}

// readPortExpectation refuses one that is empty, as it could never fail.
func readPortExpectation(d *document.Decoder, n *document.Node) *PortExpectation {
	if n == nil {
		return nil
	}
	const what, hint = "a port's expectation", "write allow, deny, a status, or a mapping with any of verdict, status and errno_name"
	switch {
	case n.Kind == document.String && slices.Contains(portVerdicts, n.Text):
		return &PortExpectation{Verdict: n.Text}
	case n.Kind == document.String:
		return &PortExpectation{Status: d.OneOf(n, "verdict or status", slices.Concat(portVerdicts, portStatuses)...)}
	case n.Kind != document.Mapping:
		d.Mismatch(n, what, "a word or a mapping", hint)
	}
	d.Object(n, what, "verdict", "status", "errno_name")
	expect := &PortExpectation{ErrnoName: readErrnoName(d, n)}
	if verdict := n.Get("verdict"); !verdict.Unset() {
		expect.Verdict = d.OneOf(verdict, "verdict", portVerdicts...)
	}
	if status := n.Get("status"); !status.Unset() {
		expect.Status = d.OneOf(status, "status", portStatuses...)
	}
	if *expect == (PortExpectation{}) {
		d.Fail(n.Position, "the expectation is empty", hint)
	}
	return expect
}

func portNode(planned Port) *document.Node {
	port := planned.Port
	entries := []document.Entry{
		field("kind", port.Kind), field("phase", port.Phase), field("label", port.Label),
		field("path", port.Path), field("symbol", port.Symbol), optional("sleep_ms", port.SleepMs, number),
		section("keys", oneLine(list(port.Keys, text))), section("expected", sortedMapping(port.Expected, text)),
	}
	if port.SizeBytes != 0 {
		entries = append(entries, entry("size_bytes", number(port.SizeBytes)))
	}
	if port.RevealValues {
		entries = append(entries, entry("reveal_values", &document.Node{Kind: document.Boolean, Text: "true"}))
	}
	expectIn := sortedMapping(planned.ExpectIn, func(e *PortExpectation) *document.Node { return portExpectationNode(*e) })
	return mapping(append(entries, optional("expect", planned.Expect, portExpectationNode), section("expect_in", oneLine(expectIn)))...)
}

func portExpectationNode(e PortExpectation) *document.Node {
	if e.ErrnoName == "" && (e.Verdict == "" || e.Status == "") {
		return text(cmp.Or(e.Verdict, e.Status))
	}
	return oneLine(mapping(field("verdict", e.Verdict), field("status", e.Status), field("errno_name", e.ErrnoName)))
}
