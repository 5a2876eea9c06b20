package report

import (
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/managing/plugincheck"
)

// Conformance prints each check that was made of a runner.
func (t *Terminal) Conformance(report *plugincheck.Report) {
	styles := map[plugincheck.Status]style{plugincheck.Passed: green, plugincheck.Failed: red, plugincheck.Skipped: yellow}
	counts := map[plugincheck.Status]int{}
	t.line(span{bold, report.Runner})
	for _, check := range report.Checks {
		counts[check.Status]++
		t.line(span{styles[check.Status], fmt.Sprintf("  %-9s", check.Status)}, span{plain, check.Name})
		t.indented("             ", string(check.Detail))
	}
	t.line(span{plain, fmt.Sprintf("%d passed, %d failed, %d skipped", counts[plugincheck.Passed], counts[plugincheck.Failed], counts[plugincheck.Skipped])})
}
