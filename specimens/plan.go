package specimens

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const maxSteps = 100_000

var (
	stepKeys    = []string{"step_id", "attempt", "sandbox_check", "expect", "expect_in", "to", "args", "dir", "timeout_ms"}
	filterKinds = []string{"none", "path", "global_name", "local_name", "sysctl_name", "iokit_registry_entry_class", "iokit_user_client_class"}
	verdicts    = []string{"allow", "deny", "inconclusive", "unsupported", "not_run", "unknown"}
)

// planner holds what the steps of one plan share.
type planner struct {
	*document.Decoder
	cells cellNames
	// idLines has the line of each step id in use.
	idLines map[string]int32
	// pluginActions have been through the spelling check, which is slow.
	pluginActions map[string]bool
	// hasContract is set for a request of a PolicyWitness that refuses even an empty "args" where it has no effect.
	hasContract bool
	// actors has the id of each, in order.
	actors []string
	refs   references
}

// readPlan reads the steps of a specimen whose matrix and actors have been read.
func readPlan(d *document.Decoder, root *document.Node, s *Specimen) ([]Step, []*runnerv1.Phase) {
	p := planner{
		Decoder: d, cells: namesOf(s.Matrix), pluginActions: map[string]bool{}, refs: references{},
		hasContract: !root.Get("contract").Unset(),
	}
	for _, actor := range s.Actors {
		p.actors = append(p.actors, actor.Id)
	}
	items, phases := p.items(root)
	planned := p.splitTargets(items[:min(len(items), maxSteps+1)])
	if len(planned) > maxSteps {
		d.Fail(planned[maxSteps].node.Position, "the plan is longer than the limit of 100,000 steps", "split it into several specimens")
		return nil, nil
	}
	p.idLines = make(map[string]int32, len(planned))
	steps := make([]Step, len(planned))
	for i, item := range planned {
		if steps[i] = p.step(item.node, item.phase); d.Failed() {
			return nil, nil
		}
		p.claimID(item, steps[i].Step)
		p.checkOutputExpectations(item.node, steps[i])
	}
	for i, step := range steps {
		if step.Step.Id == "" {
			step.Step.Id = p.defaultID(planned[i])
		}
	}
	return steps, phases
}

// claimID completes the id that the user gave a step, if any, and refuses one that is in use.
func (p *planner) claimID(item plannedStep, step *runnerv1.Step) {
	if step.Id == "" {
		return
	}
	step.Id += item.suffix
	if line := p.idLines[step.Id]; line != 0 {
		p.Fail(item.node.Position, fmt.Sprintf("duplicate step_id %s, first used on line %d", diag.Quote(step.Id), line), "give each step its own id, or leave it out")
	}
	p.idLines[step.Id] = item.node.Line
}

// defaultID returns step-N, with a suffix if the user gave that id to another step.
func (p *planner) defaultID(item plannedStep) string {
	base := "step-" + strconv.Itoa(item.number) + item.suffix
	id := base
	for suffix := 2; p.idLines[id] != 0; suffix++ {
		id = base + "." + strconv.Itoa(suffix)
	}
	return id
}

func (p *planner) step(n *document.Node, phase *runnerv1.Phase) Step {
	if n.Kind != document.Mapping {
		p.Mismatch(n, "a step", "a mapping", "write ACTION: TARGET, such as open_read: /etc/hosts; an action with no target keeps its colon")
		return Step{}
	}
	step := &runnerv1.Step{Id: p.Optional(n, "step_id"), PhaseId: phase.GetId()}
	switch extension := p.extensionEntry(n); {
	case n.Get("never") != nil:
		step.Never = p.claim(n)
	case extension != nil:
		step.Attempt = p.extension(n, extension, phase.GetActorId())
	default:
		step.Attempt, step.Query = p.attempt(n), readQuery(p.Decoder, n.Get("sandbox_check"))
		if step.Attempt.GetKind() == extensionKind {
			p.Fail(n.Position, "a step on an extension is not written as an attempt", "in a specimen with actors, write issue: PATH, or extension: {operation: issue, ...}")
		}
	}
	if step.Attempt == nil && step.Query == nil && step.Never == nil {
		p.Fail(n.Position, "the step has neither an attempt nor a sandbox_check", "add an action, such as open_read: /etc/hosts")
	}
	return Step{Step: step, Line: int(n.Line), Expect: readExpectation(p.Decoder, n.Get("expect")), ExpectIn: readExpectIn(p.Decoder, n.Get("expect_in"), p.cells, readExpectation)}
}

func readQuery(d *document.Decoder, n *document.Node) *runnerv1.Query {
	if n.Unset() {
		return nil
	}
	d.Object(n, "sandbox_check", "operation", "filter")
	query := &runnerv1.Query{Operation: d.Required(n, "sandbox_check", "operation", "file-read-data"), FilterKind: "none"}
	filter := n.Get("filter")
	if filter.Unset() {
		return query
	}
	d.Object(filter, "filter", "kind", "value")
	query.FilterKind = d.Required(filter, "the filter", "kind", "path")
	query.FilterValue = d.Optional(filter, "value")
	// A runner may know further kinds, so only what looks like a misspelling is refused.
	if !slices.Contains(filterKinds, query.FilterKind) && spelling.Nearest(query.FilterKind, filterKinds) != "" {
		d.OneOf(filter.Get("kind"), "filter kind", filterKinds...)
	}
	if query.FilterKind != "none" && query.FilterValue == "" {
		d.Fail(filter.Position, "a filter of kind "+diag.Quote(query.FilterKind)+" needs a value", "add one, or write kind: none")
	}
	return query
}

// readExpectation refuses one that is empty, as it could never fail.
func readExpectation(d *document.Decoder, n *document.Node) *Expectation {
	if n == nil {
		return nil
	}
	if n.Kind == document.String {
		return &Expectation{Verdict: d.OneOf(n, "verdict", verdicts...)}
	}
	const hint = "write allow, deny, or a mapping with any of verdict, errno_name, outcome, exit_code, stdout, stderr and denials"
	if n.Kind != document.Mapping {
		d.Mismatch(n, "an expectation", "a verdict or a mapping", hint)
	}
	d.Object(n, "an expectation", "verdict", "errno_name", "outcome", "exit_code", "stdout", "stderr", "denials")
	expect := &Expectation{ErrnoName: readErrnoName(d, n), Outcome: d.Optional(n, "outcome")}
	if verdict := n.Get("verdict"); !verdict.Unset() {
		expect.Verdict = d.OneOf(verdict, "verdict", verdicts...)
	}
	if code, ok := d.Number(n, "exit_code", 255); ok {
		expect.ExitCode = new(int(code))
	}
	expect.Stdout, expect.Stderr = readPattern(d, n, "stdout"), readPattern(d, n, "stderr")
	expect.Denials = readDenials(d, n.Get("denials"))
	if *expect == (Expectation{}) {
		d.Fail(n.Position, "the expectation is empty", hint)
	}
	return expect
}

func readErrnoName(d *document.Decoder, expectation *document.Node) string {
	name := d.Optional(expectation, "errno_name")
	if name != "" && (name[0] != 'E' || name != strings.ToUpper(name)) {
		d.Fail(expectation.Get("errno_name").Position, diag.Quote(name)+" is not the name of an errno", "write it in capitals, such as EPERM; numbers differ between systems")
	}
	return name
}
