package document

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// ParseTOML reads TOML 1.1. A table is a [Mapping], and a date or a time is a [Number] that is not
// spelled as one. The error has no file name.
func ParseTOML(data []byte) (*Node, *diag.Diagnostic) {
	if len(data) > MaxTOMLBytes {
		return nil, diag.Errorf(diag.PolicyTooLarge, diag.Position{}, "the file is larger than the limit of 1 MiB for TOML")
	}
	text := bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(text) {
		return nil, positionAt(text, validPrefix(text)).Fault("the text is not valid UTF-8", "save the file as UTF-8")
	}
	// The library's parser has the positions, and only its decoder has the rules on defining a key twice.
	reader := &tomlReader{text: text, at: Position{1, 1}, members: map[member]*Node{}}
	root := reader.read()
	if reader.fault != nil {
		return nil, reader.fault
	}
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		var at Position
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			at = Position{int32(line), int32(column)}
		}
		return nil, at.Fault("not valid TOML: "+diag.Printable(strings.TrimPrefix(err.Error(), "toml: ")), "")
	}
	return root, nil
}

// A tomlReader builds the tree of a document. What it makes of an invalid one is thrown away.
type tomlReader struct {
	text []byte
	// at is the position of offset, which only moves forward.
	at      Position
	offset  int
	members map[member]*Node
	values  int
	fault   *diag.Diagnostic
}

type member struct {
	table *Node
	key   string
}

func (r *tomlReader) read() *Node {
	root := &Node{Position: r.at, Kind: Mapping}
	table, depth := root, 0
	var parser unstable.Parser
	for parser.Reset(r.text); r.fault == nil && parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			r.assign(table, depth, expression)
			continue
		}
		if table, depth = r.descend(root, 0, expression.Key()); expression.Kind == unstable.ArrayTable {
			item := r.newValue()
			table.Kind, table.Items = List, append(table.Items, item)
			table = item
		}
	}
	return root
}

// descend returns the value that a dotted key names, and how deep it is. What is missing is made as a table.
func (r *tomlReader) descend(table *Node, depth int, key unstable.Iterator) (*Node, int) {
	for key.Next() && r.enter(key.Node(), depth) {
		if depth++; len(table.Items) > 0 {
			table = table.Items[len(table.Items)-1]
		}
		name := member{table, string(key.Node().Data)}
		if r.members[name] == nil {
			r.members[name] = r.newValue()
			table.Entries = append(table.Entries, Entry{r.at, name.key, r.members[name]})
		}
		table = r.members[name]
	}
	return table, depth
}

func (r *tomlReader) assign(table *Node, depth int, keyValue *unstable.Node) {
	target, depth := r.descend(table, depth, keyValue.Key())
	r.fill(target, depth, keyValue.Value())
}

func (r *tomlReader) fill(n *Node, depth int, value *unstable.Node) {
	if !r.enter(value, depth) {
		return
	}
	n.Position, n.Text = r.at, string(value.Data)
	switch value.Kind {
	case unstable.InlineTable:
		n.Kind = Mapping
		for children := value.Children(); r.fault == nil && children.Next(); {
			r.assign(n, depth, children.Node())
		}
	case unstable.Array:
		n.Kind = List
		for children := value.Children(); r.fault == nil && children.Next(); {
			item := r.newValue()
			r.fill(item, depth+1, children.Node())
			n.Items = append(n.Items, item)
		}
	case unstable.String:
		n.Kind = String
	case unstable.Bool:
		n.Kind = Boolean
	default:
		n.Kind = Number
	}
}

// newValue returns an empty table, which fill may make something else.
func (r *tomlReader) newValue() *Node {
	if r.values++; r.values > MaxTOMLValues && r.fault == nil {
		r.fault = diag.Errorf(diag.PolicyTooLarge, diag.Position{Line: int(r.at.Line)}, "the file has more than the limit of 10,000 values for TOML")
	}
	return &Node{Position: r.at, Kind: Mapping}
}

// enter moves to a node, and reports whether it is shallow enough to read. An array has no
// place in the library's tree, so it takes that of what came before it.
func (r *tomlReader) enter(n *unstable.Node, depth int) bool {
	if offset := int(n.Raw.Offset); offset > r.offset {
		r.at, r.offset = r.at.after(r.text[r.offset:offset]), offset
	}
	if depth > MaxNesting && r.fault == nil {
		r.fault = tooDeep(r.at)
	}
	return r.fault == nil
}
