package specimens

import (
	"strings"
	"testing"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/document"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{fullYAML, fullJSON, aliasChain(3, "{<<: [*, *]}"), nested(5),
		"policy: {format: pledge, promises: stdio, unveil: [{path: /, permissions: r}]}"} {
		f.Add([]byte(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		// A generated policy.file could name any file on the machine.
		if root, _ := document.Decode("s", data, "", rootOf); root.Get("policy").Get("file") != nil {
			t.Skip()
		}
		s, err := Parse("s", data, dir)
		if err != nil {
			if asError(t, err).Pos.Line < 1 || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("an error needs a line and must be safe to print: %q", err)
			}
			return
		}
		seen := map[string]bool{"": true}
		for _, step := range s.Steps {
			if seen[step.Step.Id] || step.Step.Attempt == nil && step.Step.Query == nil {
				t.Fatalf("accepted the step %v", step.Step)
			}
			seen[step.Step.Id] = true
		}
	})
}

func rootOf(_ *document.Decoder, root *document.Node) *document.Node { return root }
