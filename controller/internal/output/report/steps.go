package report

import (
	"fmt"
	"path/filepath"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

// longestRule is how much of a rule's text fits on a step's line.
const longestRule = 56

func (t *Terminal) steps(result *evidence.RunnerResult) {
	rows := make([][]span, len(result.Steps))
	for i := range result.Steps {
		step := &result.Steps[i]
		rows[i] = []span{
			mark(step),
			{plain, step.ID},
			verdict(step),
			detail(step),
			{plain, result.WithoutScratch(step.Subject())},
			{dim, ruleLine(result.DecidingRule(step))},
		}
	}
	for i, row := range aligned(rows) {
		if scene := result.Steps[i].Scene(); scene != "" && (i == 0 || scene != result.Steps[i-1].Scene()) {
			t.line(span{bold, scene})
		}
		t.line(row...)
		for _, remark := range remarks(&result.Steps[i]) {
			t.line(span{plain, "        "}, span{remark.style, result.WithoutScratch(remark.text)})
		}
	}
}

func mark(step *evidence.Step) span {
	switch {
	case step.Failed():
		return span{red, "FAIL"}
	case step.Skipped():
		return span{yellow, "skip"}
	case step.Passed != nil:
		return span{green, "ok"}
	default:
		return span{}
	}
}

func verdict(step *evidence.Step) span {
	switch {
	case step.Verdict == evidence.Allow:
		return span{green, "allow"}
	case step.Verdict == evidence.Deny:
		return span{purple, "deny"}
	case step.IsAnsweredQuery():
		return span{plain, "predicts " + step.Prediction()}
	default:
		return span{yellow, string(step.Verdict)}
	}
}

// detail is the word after the verdict.
func detail(step *evidence.Step) span {
	if step.Never != nil {
		return span{plain, string(step.Never.Fidelity)}
	}
	return span{plain, step.Attempt.Refusal()}
}

func ruleLine(rule *evidence.Rule) string {
	if rule == nil {
		return ""
	}
	text := brief(string(rule.Text))
	if rule.Line == nil {
		return text
	}
	return fmt.Sprintf("%s:%d %s", filepath.Base(string(rule.File)), *rule.Line, text)
}

// remarks are the lines under a step that needs a second look.
func remarks(step *evidence.Step) []span {
	var lines []span
	if step.Mismatch != "" {
		lines = append(lines, span{red, string(step.Mismatch)})
	}
	switch {
	case step.Counterexample != nil, step.Never != nil && step.Model != nil && step.Model.Note != "":
		lines = append(lines, span{dim, step.Reason})
	case step.Verdict.Definite(), step.IsAnsweredQuery():
	case step.Model != nil && step.Attempt != nil && step.Verdict == evidence.Unsupported:
		lines = append(lines, span{dim, step.Reason + "; the model predicts " + step.Model.Outcome})
	default:
		lines = append(lines, span{dim, step.Reason})
	}
	for _, line := range step.Details() {
		lines = append(lines, span{plain, line})
	}
	for _, field := range step.DriftFrom {
		words := fmt.Sprintf("drift: the kernel's verdict is %s, but %s predicted otherwise", step.KernelVerdict(), field)
		lines = append(lines, span{yellow, words})
	}
	return lines
}
