package load

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// augments are the fragments that a specimen's policy.augments may name.
var augments = map[string]string{
	"exec_baseline": "(allow process-exec*)\n(allow process-fork)\n(allow file-read*)\n",
}

// augmentPrefix starts the name of an augment among a policy's sources.
const augmentPrefix = "augment:"

// AugmentName returns the name of the augment that a source is, or "" for any other source.
func AugmentName(source sbpl.Source) string {
	name, found := strings.CutPrefix(source.Name, augmentPrefix)
	if !found || augments[name] != string(source.Text) {
		return ""
	}
	return name
}

// augmented returns the policy with the fragments that n names after its own.
func augmented(d *document.Decoder, p format.Document, n *document.Node) format.Document {
	for _, item := range d.List(n, "augments") {
		if p.Format != format.SBPL {
			d.Fail(n.Position, "a policy of format "+diag.Quote(p.Format)+` has no "augments"`, "an augment is a fragment of SBPL; remove it")
		}
		name := d.OneOf(item, "augment", slices.Sorted(maps.Keys(augments))...)
		p.Sources = append(p.Sources, sbpl.Source{Name: augmentPrefix + name, Text: []byte(augments[name])})
	}
	return p
}
