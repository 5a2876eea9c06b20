package document

import "github.com/sandwitness/sandwitness/internal/diag"

const (
	// MaxBytes is the size of the largest document, with its aliases expanded.
	MaxBytes = 16 << 20
	// MaxNesting is how deep lists and mappings may be nested.
	MaxNesting = 1_000
)

func tooLarge() *diag.Diagnostic {
	return Position{}.Fault("the specimen is larger than the limit of 16 MiB", "split it into several specimens")
}

func tooLargeExpanded(at Position) *diag.Diagnostic {
	return at.Fault("with its aliases expanded, the specimen is larger than the limit of 16 MiB",
		"use fewer aliases, or split it into several specimens")
}

func tooDeep(at Position) *diag.Diagnostic {
	return at.Fault("nesting is deeper than the limit of 1,000 levels", "look for brackets that are never closed")
}
