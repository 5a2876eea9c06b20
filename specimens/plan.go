package specimens

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

var (
	stepKeys    = []string{"step_id", "attempt", "sandbox_check", "expect", "expect_in", "to", "args"}
	filterKinds = []string{"none", "path", "global_name", "local_name"}
	verdicts    = []string{"allow", "deny", "inconclusive", "unsupported", "not_run", "unknown"}
)

// planner holds what the steps of one plan share.
type planner struct {
	*decoder
	cells map[string]bool
	// idLines has the line of each step id in use.
	idLines map[string]int32
	// pluginActions have been through the spelling check, which is slow.
	pluginActions map[string]bool
}

func (d *decoder) plan(n *node, matrix []Cell) []Step {
	items := d.list(n, "probe_plan")
	if len(items) > maxSteps {
		d.report(tooManySteps(items[maxSteps].position))
		return nil
	}
	p := planner{d, map[string]bool{}, make(map[string]int32, len(items)), map[string]bool{}}
	for _, cell := range matrix {
		p.cells[cell.Name] = true
	}
	steps := make([]Step, len(items))
	for i, item := range items {
		if steps[i] = p.step(item); d.fault != nil {
			return nil
		}
	}
	for i, step := range steps {
		if step.Step.Id == "" {
			step.Step.Id = p.defaultID(i + 1)
		}
	}
	return steps
}

// defaultID names a step by its place, giving way to ids that the user chose.
func (p *planner) defaultID(number int) string {
	base := "step-" + strconv.Itoa(number)
	id := base
	for suffix := 2; p.idLines[id] != 0; suffix++ {
		id = base + "." + strconv.Itoa(suffix)
	}
	return id
}

func (p *planner) step(n *node) Step {
	if n.kind != mappingNode {
		p.mismatch(n, "a step", "a mapping", "write ACTION: TARGET, such as open_read: /etc/hosts; an action with no target keeps its colon")
		return Step{}
	}
	step := &runnerv1.Step{Id: p.optional(n, "step_id"), Attempt: p.attempt(n), Query: p.query(n.get("sandbox_check"))}
	if step.Attempt == nil && step.Query == nil {
		p.fail(n.position, "the step has neither an attempt nor a sandbox_check", "add an action, such as open_read: /etc/hosts")
	}
	if step.Id != "" {
		if line := p.idLines[step.Id]; line != 0 {
			p.fail(n.position, fmt.Sprintf("duplicate step_id %s, first used on line %d", quote(step.Id), line), "give each step its own id, or leave it out")
		}
		p.idLines[step.Id] = n.line
	}
	return Step{Step: step, Line: int(n.line), Expect: p.expectation(n.get("expect")), ExpectIn: p.expectIn(n.get("expect_in"))}
}

func (d *decoder) query(n *node) *runnerv1.Query {
	if n.unset() {
		return nil
	}
	d.object(n, "sandbox_check", "operation", "filter")
	query := &runnerv1.Query{Operation: d.required(n, "sandbox_check", "operation", "file-read-data"), FilterKind: "none"}
	filter := n.get("filter")
	if filter.unset() {
		return query
	}
	d.object(filter, "filter", "kind", "value")
	query.FilterKind = d.required(filter, "the filter", "kind", "path")
	query.FilterValue = d.optional(filter, "value")
	// A runner may know further kinds, so only a near miss is refused.
	if !slices.Contains(filterKinds, query.FilterKind) && spelling.Nearest(query.FilterKind, filterKinds) != "" {
		d.oneOf(filter.get("kind"), "filter kind", filterKinds...)
	}
	if query.FilterKind != "none" && query.FilterValue == "" {
		d.fail(filter.position, "a filter of kind "+quote(query.FilterKind)+" needs a value", "add one, or write kind: none")
	}
	return query
}

func (p *planner) expectIn(n *node) map[string]*Expectation {
	entries := p.mapping(n, "expect_in")
	if len(entries) == 0 {
		return nil
	}
	expectations := make(map[string]*Expectation, len(entries))
	for _, e := range entries {
		if !p.cells[e.key] {
			p.fail(e.position, "the matrix has no cell "+quote(e.key), p.cellHint(e.key))
			return nil
		}
		expectations[e.key] = p.expectation(e.value)
	}
	return expectations
}

func (p *planner) cellHint(name string) string {
	if len(p.cells) == 0 {
		return "add a matrix to the specimen, or use expect"
	}
	return printable(suggest(name, slices.Sorted(maps.Keys(p.cells))))
}

// expectation refuses one that is empty, as it could never fail.
func (d *decoder) expectation(n *node) *Expectation {
	if n == nil {
		return nil
	}
	if n.kind == stringNode {
		return &Expectation{Verdict: d.oneOf(n, "verdict", verdicts...)}
	}
	const hint = "write allow, deny, or a mapping with any of verdict, errno_name, outcome and exit_code"
	if n.kind != mappingNode {
		d.mismatch(n, "an expectation", "a verdict or a mapping", hint)
	}
	d.object(n, "an expectation", "verdict", "errno_name", "outcome", "exit_code")
	expect := &Expectation{ErrnoName: d.optional(n, "errno_name"), Outcome: d.optional(n, "outcome")}
	if verdict := n.get("verdict"); !verdict.unset() {
		expect.Verdict = d.oneOf(verdict, "verdict", verdicts...)
	}
	if code, ok := d.number(n, "exit_code", 255); ok {
		expect.ExitCode = new(int(code))
	}
	if name := expect.ErrnoName; name != "" && (name[0] != 'E' || name != strings.ToUpper(name)) {
		d.fail(n.get("errno_name").position, quote(name)+" is not the name of an errno", "write it in capitals, such as EPERM; numbers differ between systems")
	}
	if *expect == (Expectation{}) {
		d.fail(n.position, "the expectation is empty", hint)
	}
	return expect
}
