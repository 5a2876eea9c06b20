package specimens

import (
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
)

const (
	maxPolicyBytes = 4 << 20
	maxSteps       = 100_000
)

func tooManySteps(at document.Position) *diag.Diagnostic {
	return at.Fault("probe_plan is longer than the limit of 100,000 steps", "split it into several specimens")
}

func policyOverLimit(at document.Position) *diag.Diagnostic {
	fault := at.Fault("the policy source is larger than the limit of 4 MiB", "remove rules, or merge them into subpath rules")
	fault.Code = diag.PolicyTooLarge
	return fault
}
