package report

import (
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/testing/recorded"
)

// Verdicts prints each recorded verdict that did not hold, or was not tried.
func (t *Terminal) Verdicts(report *recorded.Report) {
	t.line(span{bold, "sandwitness " + report.Version})
	for _, corpus := range report.Corpora {
		t.line()
		name := span{bold, corpus.Format}
		if corpus.Skipped != "" {
			t.line(name, span{yellow, "  skipped: " + string(corpus.Skipped)})
			continue
		}
		t.line(name, span{plain, fmt.Sprintf("  %d agree, %d differ, %d failed, %d not tried", corpus.Count(recorded.Agrees),
			corpus.Count(recorded.Differs), corpus.Count(recorded.Failed), corpus.Count(recorded.NotTried))})
		if p := corpus.Provenance; p != nil {
			t.line(span{plain, fmt.Sprintf("  %s runner on %s %s (%s)", p.Name, p.Platform, p.Kernel, p.Arch)})
		}
		for _, result := range corpus.Results {
			t.recordedVerdict(result)
		}
	}
}

func (t *Terminal) recordedVerdict(r recorded.Result) {
	switch r.Status {
	case recorded.Agrees:
		return
	case recorded.NotTried:
		t.line(span{yellow, "  not tried  "}, span{plain, r.ID + ": " + r.Reason})
		return
	case recorded.Differs:
		t.line(span{red, "  differs    "}, span{plain, fmt.Sprintf("%s: recorded %s, kernel %s, model %s", r.ID, r.Recorded, r.Kernel, r.Model)})
	case recorded.Failed:
		t.line(span{red, "  failed     "}, span{plain, r.ID})
	}
	t.indented("             ", r.Reason)
	t.line(span{dim, "             " + string(r.Specimen)})
}
