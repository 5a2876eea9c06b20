package load

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Entitlements are those that a cell gives its runner, by name.
type Entitlements map[string]Entitlement

// An Entitlement is the value of one.
type Entitlement = sbpl.Entitlement

const entitlementHint = "write true, false, a whole number, a string, a list or a mapping"

func readEntitlements(d *document.Decoder, n *document.Node) Entitlements {
	if n.Unset() {
		return nil
	}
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
			held.Values, held.JSON = []string{e.Value.Text}, wholeValue(d, e.Value, what)
		case kind != document.List || slices.ContainsFunc(e.Value.Items, isCollection):
			held.JSON = wholeValue(d, e.Value, what)
		case len(e.Value.Items) == 0:
			d.Fail(e.Position, what+" lists nothing", entitlementHint)
		default:
			held.Values = d.Texts(e.Value, what)
		}
		all[e.Key] = held
	}
	return all
}

func isCollection(n *document.Node) bool {
	return n.Kind == document.List || n.Kind == document.Mapping
}

// wholeValue returns JSON with its keys in order, so that equal values have equal texts.
func wholeValue(d *document.Decoder, n *document.Node, what string) string {
	text, _ := json.Marshal(plainValue(d, n, what)) // Every plain value can be written.
	return string(text)
}

func plainValue(d *document.Decoder, n *document.Node, what string) any {
	switch n.Kind {
	case document.Boolean:
		return strings.EqualFold(n.Text, "true")
	case document.String:
		return n.Text
	case document.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = plainValue(d, item, what)
		}
		return items
	case document.Mapping:
		entries := map[string]any{}
		for _, e := range n.Entries {
			entries[e.Key] = plainValue(d, e.Value, what)
		}
		return entries
	}
	number, err := strconv.ParseInt(n.Text, 10, 64)
	if err != nil {
		d.Mismatch(n, what, "a flag or text", entitlementHint)
	}
	return number
}
