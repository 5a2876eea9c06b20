package document

import "bytes"

// Unfolded returns a scalar's text with a line break wherever the document has one.
// YAML makes spaces of those in every style but |.
func (d *Decoder) Unfolded(n *Node) string {
	if !n.folds {
		return n.Text
	}
	if d.unfolded == nil {
		d.unfolded = map[Position]string{}
		// YAML keeps a line break that an empty line follows, so read the document again with one after each line.
		text, _ := decodeText(d.data) // it has been decoded before
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
		if root, _ := parseYAMLAtAnyCost(bytes.ReplaceAll(text, []byte("\n"), []byte("\n\n"))); root != nil {
			d.noteUnfolded(root)
		}
	}
	if text, found := d.unfolded[n.Position]; found {
		return text
	}
	return n.Text
}

func (d *Decoder) noteUnfolded(n *Node) {
	if n.folds {
		d.unfolded[Position{(n.Line + 1) / 2, n.Column}] = n.Text
	}
	for _, item := range n.Items {
		d.noteUnfolded(item)
	}
	for _, e := range n.Entries {
		d.noteUnfolded(e.Value)
	}
}
