package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/managing/doctor"
)

// Doctor prints what each runner found.
func (t *Terminal) Doctor(diagnosis *doctor.Diagnosis) {
	t.line(span{bold, "sandwitness " + diagnosis.Version})
	for _, runner := range diagnosis.Runners {
		t.line()
		t.runnerDiagnosis(runner)
	}
	t.line()
	t.line(span{plain, "${WORK} is made under " + diagnosis.WorkDir})
	t.warnings(diagnosis.Warnings)
	for _, note := range diagnosis.Notes {
		t.line(span{plain, note})
	}
}

func (t *Terminal) runnerDiagnosis(runner doctor.RunnerDiagnosis) {
	name := span{bold, runner.Name + " runner"}
	if runner.Error != "" {
		t.line(name, span{red, "  broken"})
		t.indented("  ", string(runner.Error))
		return
	}
	p := runner.Provenance
	formats := cmp.Or(strings.Join(runner.Formats, ", "), "no format on this system")
	t.line(name, span{plain, fmt.Sprintf("  on %s %s (%s), reads %s", p.Platform, p.Kernel, p.Arch, formats) + origin(p)})
	rows := make([][]span, len(runner.Facilities))
	for i, facility := range runner.Facilities {
		status := span{yellow, "no"}
		if facility.Available {
			status = span{green, "yes"}
		}
		rows[i] = []span{status, {plain, facility.Name}, {dim, string(facility.Detail)}}
	}
	for i, row := range aligned(rows) {
		t.line(row...)
		t.indented("       ", string(runner.Facilities[i].Advice))
	}
}
