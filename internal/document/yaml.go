package document

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sandwitness/sandwitness/internal/diag"
)

func parseYAML(text []byte) (*Node, *diag.Diagnostic) {
	if fault := checkYAMLCost(text); fault != nil {
		return nil, fault
	}
	return parseYAMLAtAnyCost(text)
}

// YAMLToJSON converts a document that is past the limits for YAML, whatever memory that takes.
// Check may refuse it for what the JSON would no longer show.
func YAMLToJSON(name string, data []byte, check func(*Decoder, *Node)) ([]byte, error) {
	text, fault := decodeText(data)
	var root *Node
	if fault == nil {
		root, fault = parseYAMLAtAnyCost(text)
	}
	if fault == nil {
		d := &Decoder{Name: name, data: data}
		check(d, root)
		fault = d.fault
	}
	if fault != nil {
		fault.Pos.File = name
		return nil, fault
	}
	keepSpelling(root)
	return []byte(root.JSON() + "\n"), nil
}

// keepSpelling makes text of scalars such as TRUE, which JSON would spell in another way.
// A plugin's options are left, since they reach it as JSON in either case.
func keepSpelling(n *Node) {
	if n.Kind != Null && n.Text != strings.ToLower(n.Text) {
		n.Kind = String
	}
	for _, item := range n.Items {
		keepSpelling(item)
	}
	for _, e := range n.Entries {
		if e.Key != "options" || e.Value.Kind != Mapping {
			keepSpelling(e.Value)
		}
	}
}

func parseYAMLAtAnyCost(text []byte) (*Node, *diag.Diagnostic) {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, yamlSyntaxError(text, err)
	}
	var root *yaml.Node
	for {
		var document yaml.Node
		err := loader.Load(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, yamlSyntaxError(text, err)
		}
		// A stray "---" makes a document with nothing in it, which is harmless.
		if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
			continue
		}
		if root != nil {
			return nil, yamlPosition(&document).Fault("a second YAML document starts here", "keep one specimen in each file")
		}
		root = document.Content[0]
	}
	if root == nil {
		return nil, emptyDocument()
	}
	e := expander{anchors: map[*yaml.Node]*anchor{}}
	return e.value(root, 1)
}

func yamlPosition(n *yaml.Node) Position { return Position{int32(n.Line), int32(n.Column)} }

func yamlSyntaxError(text []byte, err error) *diag.Diagnostic {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Position{1, 1}.Fault("invalid YAML: "+diag.Printable(err.Error()), yamlHint(""))
	}
	mark := load.Mark
	// The parser notices an unclosed quote or key only much later, so point at its start.
	if strings.Contains(load.Message, "end of stream") || strings.Contains(load.Message, "could not find expected ':'") {
		mark = load.ContextMark
	}
	at := Position{int32(mark.Line), int32(mark.Column)}
	if at.Line == 0 {
		at = positionAt(text, mark.Index)
	}
	if strings.Contains(load.Message, "exceeded max depth") {
		return tooDeep(at)
	}
	if fault := misplacedNoBreakSpace(text); fault != nil && fault.Pos.Line <= int(at.Line) {
		return fault
	}
	hint := yamlHint(load.Message)
	if followsProfileHash(text, at.Line) {
		hint += `; the # in the line above starts a YAML comment, unless the profile is written after "source: |"`
	}
	return at.Fault("invalid YAML: "+diag.Printable(load.Message), hint)
}

func yamlHint(message string) string {
	hints := [...]struct{ symptom, hint string }{
		{"expected ','", `close the bracket, and inside [ ] or { } put quotes around a value such as "${WORK}/file"`},
		{"cannot start any token", "indent with spaces, not tabs, and put quotes around a value that starts with @, ` or %"},
		{"tab character", "indent with spaces, not tabs"},
		{"mapping values are not allowed", `line the key up with the one above, and put quotes around a value that holds ": "`},
		{"end of stream", "close the quote"},
		{"Unicode character escape", `write the character itself, or all of it in one escape such as \U0001F600`},
		{"escape", "a backslash stands for itself only in single quotes"},
		{"anchor", "define an anchor with &NAME before *NAME uses it, and put quotes around a value that starts with * or &"},
		{"control characters", "remove the character, or save the file as UTF-8"},
		{"incompatible YAML document", "remove the %YAML line"},
	}
	for _, h := range hints {
		if strings.Contains(message, h.symptom) {
			return h.hint
		}
	}
	return "check the indentation, and that every key is followed by a colon and a space"
}
