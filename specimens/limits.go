package specimens

import (
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
)

const maxSteps = 100_000

func tooManySteps(at document.Position) *diag.Diagnostic {
	return at.Fault("probe_plan is longer than the limit of 100,000 steps", "split it into several specimens")
}
