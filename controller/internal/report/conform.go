package report

import (
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/conform"
)

// Conformance prints each check that was made of a runner.
func (t *Terminal) Conformance(report *conform.Report) {
	if report == nil {
		return
	}
	styles := map[conform.Status]style{conform.Passed: green, conform.Failed: red, conform.Skipped: yellow}
	counts := map[conform.Status]int{}
	t.line(span{bold, report.Runner})
	for _, check := range report.Checks {
		counts[check.Status]++
		t.line(span{styles[check.Status], fmt.Sprintf("  %-9s", check.Status)}, span{plain, check.Name})
		t.indented("             ", string(check.Detail))
	}
	t.line(span{plain, fmt.Sprintf("%d passed, %d failed, %d skipped", counts[conform.Passed], counts[conform.Failed], counts[conform.Skipped])})
}
