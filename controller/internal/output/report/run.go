package report

import (
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

// Run prints a run: how it was enforced, a line for each step, and the totals.
// It prints nothing of a run that never got as far as a policy.
func (t *Terminal) Run(run *evidence.Run) {
	result := run.Result
	if result == nil || result.Enforcement == nil {
		return
	}
	t.line(span{bold, result.SpecimenID}, span{plain, "  " + setting(run)})
	t.line()
	if len(result.Steps) > 0 {
		t.steps(result)
		t.line()
	}
	t.caveats(result)
	t.totals(result)
}

func setting(run *evidence.Run) string {
	parts := []string{fmt.Sprintf("%s runner", run.RunnerName)}
	if p := run.Provenance; p != nil {
		parts[0] += strings.TrimRight(fmt.Sprintf(" on %s %s", p.Platform, p.Kernel), " ") + origin(p)
		if p.Host != "" {
			parts = append(parts, string(p.Host))
		}
	}
	if mode := run.Result.Enforcement.Mode; mode != "" {
		parts = append(parts, fmt.Sprintf("%s mode", mode))
	}
	switch fidelity := run.Result.Fidelity; fidelity {
	case evidence.Modelled:
		modelled := "modelled"
		if system := run.Result.ModelledFor; system != "" {
			modelled += " for " + string(system)
		}
		parts = append(parts, modelled+" (nothing was attempted)")
	case evidence.Emulated, evidence.Native:
		parts = append(parts, string(fidelity))
	}
	return strings.Join(parts, ", ")
}

// caveats prints all that qualifies the verdicts.
func (t *Terminal) caveats(result *evidence.RunnerResult) {
	if sandboxed := result.SandboxedAfterApply; sandboxed != nil && !*sandboxed {
		t.line(span{red, "warning: "}, span{plain, "the worker was not seen to be sandboxed after it applied the policy"})
	}
	t.warnings(result.Warnings)
	t.shortfalls(result.Enforcement)
	for _, port := range result.Ports() {
		var mark span
		if port.Failed() {
			mark = span{red, "FAIL  "}
		} else if port.Passed != nil {
			mark = span{green, "ok    "}
		}
		t.line(mark, span{plain, "port " + port.Happened()})
		if port.Failed() {
			t.line(span{red, "        " + string(port.Mismatch)})
		}
	}
}

func (t *Terminal) totals(result *evidence.RunnerResult) {
	summary := result.Summary
	status := span{green, "ok"}
	switch {
	case result.Outcome != envelope.OK:
		status = span{red, "INCOMPLETE"}
	case summary.Failed > 0, result.NothingJudged():
		status = span{red, "FAIL"}
	}
	parts := []string{count(summary.Steps, "step")}
	if summary.Ports > 0 {
		parts[0] += " and " + count(summary.Ports, "port")
	}
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(summary.Passed, "as expected")
	add(summary.Failed, "failed")
	add(summary.Skipped, "skipped")
	// Otherwise "3 steps, 2 as expected" reads as if one had failed.
	if judged := summary.Passed + summary.Failed + summary.Skipped; judged > 0 {
		add(summary.Steps+summary.Ports-judged, "with no expectation")
	}
	add(summary.Drifted, "drifted")
	totals := strings.Join(parts, ", ")
	if summary.Predicted > 0 {
		totals += fmt.Sprintf("; %d attempted, %d predicted", summary.Attempted, summary.Predicted)
	}
	t.line(status, span{plain, "  " + totals})
}
