package inspect

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// fixturesOf describes a specimen's fixtures, with the content of each single file that it copies.
// The specimen must be known to parse.
func fixturesOf(tree host.Files, file sbpl.Source) string {
	described, _ := document.Decode(file.Name, file.Text, filepath.Dir(file.Name), func(d *document.Decoder, root *document.Node) string {
		fixtures := root.Get("fixtures")
		if fixtures.Unset() {
			return ""
		}
		all := fixtures.JSON()
		if copies := fixtures.Get("copy"); copies != nil {
			for _, e := range copies.Entries {
				all += digestOf(tree, d.Dir, e.Value.Text)
			}
		}
		return all
	})
	return described
}

// digestOf is empty for what cannot be read as a file.
func digestOf(tree host.Files, dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if host.CheckNotSpecialIn(tree, name) != nil {
		return ""
	}
	content, err := tree.ReadFile(name, document.MaxBytes)
	if err != nil {
		return ""
	}
	return fmt.Sprintf(" %x", sha256.Sum256(content))
}
