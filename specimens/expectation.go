package specimens

import (
	"regexp"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A Denial describes denials that a step is expected to meet. An operation or a
// target that ends in * stands for all that start so. No target stands for any.
type Denial struct {
	Operation, Target string
	// Host, if set, is a normalized name, or "*." and one.
	Host string
}

// readPattern returns the regular expression under key, or "" if there is none.
func readPattern(d *document.Decoder, expectation *document.Node, key string) string {
	n := expectation.Get(key)
	if n == nil {
		return ""
	}
	pattern := d.Text(n, key)
	if pattern == "" {
		d.Fail(n.Position, "an empty pattern is found in any output", `write "^$" to expect no output`)
	}
	if _, err := regexp.Compile(pattern); err != nil {
		d.Fail(n.Position, key+" is no regular expression: "+diag.Printable(strings.TrimPrefix(err.Error(), "error parsing regexp: ")),
			`put \ before a character such as ( or [ that stands for itself`)
	}
	return pattern
}

func readDenials(d *document.Decoder, n *document.Node) *[]Denial {
	if n == nil {
		return nil
	}
	if n.Kind != document.List {
		d.Mismatch(n, "denials", "a list", "write [] for none, or [{operation: file-read*, target: /a/path}]")
	}
	denials := []Denial{}
	for _, item := range d.List(n, "denials") {
		d.Object(item, "a denial", "operation", "target", "host")
		denials = append(denials, Denial{
			Operation: d.Required(item, "a denial", "operation", "file-read*"),
			Target:    d.Optional(item, "target"),
			Host:      readDeniedHost(d, item.Get("host")),
		})
	}
	return &denials
}

func denialsNode(denials []Denial) *document.Node {
	return list(denials, func(denial Denial) *document.Node {
		return mapping(field("operation", denial.Operation), field("target", denial.Target), field("host", denial.Host))
	})
}

// checkOutputExpectations refuses a pattern in a step that starts no program, and has
// the runner keep the whole output where a pattern is to be searched for.
func (p *planner) checkOutputExpectations(n *document.Node, step Step) {
	searches := step.Expect.searchesOutput()
	for _, expectation := range step.ExpectIn {
		searches = searches || expectation.searchesOutput()
	}
	if !searches {
		return
	}
	if attempt := step.Step.Attempt; startsProgram(attempt) {
		attempt.WholeOutput = true
	} else {
		p.Fail(n.Position, "the step has no output to search", "only run and spawn can expect stdout or stderr")
	}
}

func (e *Expectation) searchesOutput() bool { return e != nil && (e.Stdout != "" || e.Stderr != "") }

func startsProgram(attempt *runnerv1.Attempt) bool {
	return probe.Of(attempt.GetKind(), attempt.GetAction()) != nil && attempt.GetKind() == probe.ExecKind
}
