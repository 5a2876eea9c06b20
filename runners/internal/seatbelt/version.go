package seatbelt

import (
	"regexp"

	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// declareVersion starts a program that leaves its version to an import, as that of "app run" does,
// with the same version. libsandbox may not define import until it has one. It adds no line.
func (p *Program) declareVersion(compiled *format.Policy) {
	declaration := regexp.MustCompile(`(?m)^[^;\n]*?(\(\s*version\s+\d+\s*\))`)
	if declaration.Match(p.Source) {
		return
	}
	for _, imported := range compiled.Imports {
		if found := declaration.FindSubmatch(imported.Text); found != nil {
			p.Source = append([]byte(string(found[1])), p.Source...)
			return
		}
	}
}
