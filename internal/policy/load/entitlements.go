package load

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Entitlements are those that a cell gives its runner, by name.
type Entitlements map[string]Entitlement

// An Entitlement is a flag, or else has values.
type Entitlement struct {
	sbpl.Entitlement
	// IsString tells one string from a list of one. The model takes them alike, but macOS does not.
	IsString bool
}

func readEntitlements(d *document.Decoder, n *document.Node) Entitlements {
	if n.Unset() {
		return nil
	}
	const hint = "write true, false, a string or a list of strings"
	all := Entitlements{}
	for _, e := range d.Mapping(n, "entitlements") {
		var held Entitlement
		what := "the entitlement " + diag.Quote(e.Key)
		switch kind := e.Value.Kind; {
		case e.Key == "":
			d.Fail(e.Position, "an entitlement has no name", "name it, such as com.apple.security.cs.allow-jit")
		case kind == document.Boolean:
			held.Flag = strings.EqualFold(e.Value.Text, "true")
		case kind == document.String:
			held.Values, held.IsString = []string{e.Value.Text}, true
		case kind != document.List:
			d.Mismatch(e.Value, what, "a flag or text", hint)
		case len(e.Value.Items) == 0:
			d.Fail(e.Position, what+" lists nothing", hint)
		default:
			held.Values = d.Texts(e.Value, what)
		}
		all[e.Key] = held
	}
	return all
}
