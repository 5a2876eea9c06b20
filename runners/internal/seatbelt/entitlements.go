package seatbelt

import (
	"bytes"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// defineEntitlements gives a profile that reads *entitlements* the ones that the model saw.
// libsandbox does not take them from the signature when it compiles. It adds no line.
func (p *Program) defineEntitlements(compiled *format.Policy) {
	mentions := func(text []byte) bool { return bytes.Contains(text, []byte(sbpl.EntitlementsVariable)) }
	isRead := mentions(p.Source) || slices.ContainsFunc(compiled.Imports, func(i sbpl.Import) bool { return mentions(i.Text) })
	if held := compiled.Environment.Entitlements; isRead && len(held) > 0 {
		definition := syntax.Form("define", sbpl.EntitlementsVariable, "'"+sbpl.EntitlementsDatum(held))
		p.Source = []byte(afterVersion(string(p.Source), string(definition)))
	}
}
