package document

import (
	"bytes"
	"regexp"

	"github.com/sandwitness/sandwitness/internal/diag"
)

const (
	// MaxBytes is the size of the largest JSON document, and of YAML with its aliases expanded.
	MaxBytes = 16 << 20
	// MaxYAMLBytes is the size of the largest YAML document. The library cannot be stopped
	// part way, and for the densest text, "[:,:,:,...]", it needs 1.2 KiB of memory for
	// each byte. This is as much of that as fits in 256 MiB.
	MaxYAMLBytes = 192 << 10
	// MaxTOMLBytes is the size of the largest TOML document.
	MaxTOMLBytes = 1 << 20
	// MaxTOMLValues counts its tables, lists and scalars. The time that the library takes
	// to look for duplicates grows with the square of this.
	MaxTOMLValues = 10_000
	// MaxNesting is how deep lists and mappings may be nested.
	MaxNesting = 1_000
	// MaxValues bounds the memory that a document of tiny values takes. It leaves twenty
	// values for each step of the longest plan.
	MaxValues = 2_000_000
)

// checkYAMLCost refuses text that would take the library too much memory or time.
func checkYAMLCost(text []byte) *diag.Diagnostic {
	if len(text) > MaxYAMLBytes {
		return Position{}.Fault("the file is larger than the limit of 192 KiB for YAML",
			"convert it to JSON, which may have 16 MiB, with sandwitness convert FILE")
	}
	// The library copies a directive's prefix into every tag that uses it, so a small
	// file could take gigabytes. No tag that needs a directive means anything here.
	if !bytes.Contains(text, []byte("%TAG")) {
		return nil
	}
	if found := regexp.MustCompile(`(?:^|[\n\r\x{85}\x{2028}\x{2029}\x{feff}])%TAG[ \t]`).FindIndex(text); found != nil {
		return positionAt(text, found[1]-len("%TAG ")).Fault("a %TAG directive is not supported", "remove the line, or run sandwitness convert FILE")
	}
	return nil
}

func tooLarge() *diag.Diagnostic {
	return Position{}.Fault("the specimen is larger than the limit of 16 MiB", "split it into several specimens")
}

func tooManyValues(at Position) *diag.Diagnostic {
	return at.Fault("the specimen is larger than the limit of 2,000,000 values", "split it into several specimens")
}

func tooLargeExpanded(at Position) *diag.Diagnostic {
	return at.Fault("with its aliases expanded, the specimen is larger than the limit of 16 MiB",
		"use fewer aliases, or split it into several specimens")
}

func tooDeep(at Position) *diag.Diagnostic {
	return at.Fault("nesting is deeper than the limit of 1,000 levels", "look for brackets that are never closed")
}
