package specimens

const (
	maxSpecimenBytes = 16 << 20
	maxPolicyBytes   = 4 << 20
	maxSteps         = 100_000
	maxNesting       = 1_000
)

func tooLarge() *Error {
	return position{}.fault("the specimen is larger than the limit of 16 MiB", "split it into several specimens")
}

func tooLargeExpanded(at position) *Error {
	return at.fault("with its aliases expanded, the specimen is larger than the limit of 16 MiB",
		"use fewer aliases, or split it into several specimens")
}

func tooManySteps(at position) *Error {
	return at.fault("probe_plan is longer than the limit of 100,000 steps", "split it into several specimens")
}

func tooDeep(at position) *Error {
	return at.fault("nesting is deeper than the limit of 1,000 levels", "look for brackets that are never closed")
}

func policyOverLimit(at position) *Error {
	fault := at.fault("the policy source is larger than the limit of 4 MiB", "remove rules, or merge them into subpath rules")
	fault.Outcome = policyTooLarge
	return fault
}
