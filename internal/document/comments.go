package document

import (
	"bytes"
	"strings"
)

// CommentsAfter returns the YAML comments between an unquoted scalar and whatever comes next.
// A # after a space ends such a scalar, even where its writer meant it as part of the text.
func (d *Decoder) CommentsAfter(n *Node) (comments []string) {
	if n.unquotedLine == 0 || !bytes.Contains(d.data, []byte("#")) {
		return nil
	}
	text, _ := decodeText(d.data) // it has been decoded before
	rest := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for range n.unquotedLine - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	for word := range strings.FieldsSeq(n.Text) {
		_, rest, _ = strings.Cut(rest, word)
	}
	for line := range strings.Lines(rest) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "#"):
			comments = append(comments, line)
		case line != "":
			return comments
		}
	}
	return comments
}

// followsProfileHash reports whether the text before a line ends in a line with SBPL's #" or #|.
// If YAML took that for a comment, it cannot read the lines that go on with the profile.
func followsProfileHash(text []byte, line int32) bool {
	lines := strings.Split(string(text), "\n")
	before := strings.TrimSpace(strings.Join(lines[:max(0, min(int(line)-1, len(lines)))], "\n"))
	last := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Contains(last, ` #"`) || strings.Contains(last, " #|")
}
