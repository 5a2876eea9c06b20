package load

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/document"
)

// Launcher reads a launcher's command line. An empty one means our own back end.
func Launcher(d *document.Decoder, n *document.Node) []string {
	if n.Unset() {
		return nil
	}
	if n.Kind != document.List {
		d.Mismatch(n, "launcher", "a list", "write one item for each argument, such as [bwrap, --ro-bind, /, /, --]")
		return nil
	}
	words := d.Texts(n, "launcher")
	for i, word := range words {
		if i == 0 && word == "" {
			d.Fail(n.Items[i].Position, "the launcher names no program", "start the list with one, or write [] for Sandwitness's own sandbox")
		}
		if strings.ContainsRune(word, 0) {
			d.Fail(n.Items[i].Position, "an argument of the launcher holds a NUL character", "no program can be given one, so remove it")
		}
	}
	return words
}
