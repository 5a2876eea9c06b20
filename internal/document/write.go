package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// Comments holds the lines to write above a node, or above its key.
type Comments map[*Node][]string

// Check reports what neither syntax could read back: text that is not UTF-8, and repeated keys.
func (n *Node) Check() error {
	if !utf8.ValidString(n.Text) {
		return fmt.Errorf("%s is not valid UTF-8", diag.Quote(n.Text))
	}
	children := slices.Clone(n.Items)
	seen := map[string]bool{}
	for _, e := range n.Entries {
		if seen[e.Key] {
			return fmt.Errorf("%s is given twice", diag.Quote(e.Key))
		}
		seen[e.Key] = true
		children = append(children, &Node{Text: e.Key}, e.Value)
	}
	for _, child := range children {
		if err := child.Check(); err != nil {
			return err
		}
	}
	return nil
}

// YAML returns the value as a YAML document. One that would be too large to read back is
// written as JSON, which is read under any name, and so loses its comments.
func (n *Node) YAML(comments Comments) ([]byte, error) {
	text, err := dump(comments.encode(n))
	if len(text) > MaxYAMLBytes {
		return n.IndentedJSON(), nil
	}
	return text, err
}

// AmendYAML sets the entries of the mapping changes in a YAML document, and keeps its
// comments. A list is added to the end of the list that is there.
func AmendYAML(text []byte, changes *Node) ([]byte, error) {
	if fault := checkYAMLCost(text); fault != nil {
		return nil, fault
	}
	var document yaml.Node
	if err := yaml.Load(text, &document); err != nil {
		return nil, err
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the document is not a mapping")
	}
	root := document.Content[0]
	if valueOf(root, "<<") != nil {
		return nil, errors.New("cannot change a mapping that is merged from others with <<")
	}
	for _, e := range changes.Entries {
		old, value := valueOf(root, e.Key), Comments{}.encode(e.Value)
		switch {
		case old == nil:
			root.Content = append(root.Content, yamlString(e.Key), value)
		case old.Kind == yaml.SequenceNode:
			old.Content = append(old.Content, value.Content...)
		case old.Kind == yaml.ScalarNode && old.Anchor == "":
			value.LineComment = old.LineComment
			*old = *value
		default:
			return nil, fmt.Errorf("cannot change %s, which is a mapping or is shared by an alias", e.Key)
		}
	}
	amended, err := dump(&document)
	if fault := checkYAMLCost(amended); fault != nil {
		return nil, fault
	}
	return amended, err
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func dump(root *yaml.Node) ([]byte, error) {
	return yaml.Dump(root, yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
}

func (c Comments) encode(n *Node) *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case String:
		out = yamlString(n.Text)
	case List:
		out.Kind = yaml.SequenceNode
	case Mapping:
		out.Kind = yaml.MappingNode
	}
	if n.OneLine {
		out.Style = yaml.FlowStyle
	}
	out.HeadComment = commentLines(c[n])
	for _, item := range n.Items {
		out.Content = append(out.Content, c.encode(item))
	}
	for _, e := range n.Entries {
		key, value := yamlString(e.Key), c.encode(e.Value)
		key.HeadComment, value.HeadComment = value.HeadComment, ""
		out.Content = append(out.Content, key, value)
	}
	return out
}

// yamlString lets the encoder choose how to quote, but asks for double quotes in two cases:
// our reader would take the bare text for something pasted, or it has one of Unicode's
// line breaks, which the encoder would write raw and the parser then misread.
func yamlString(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if checkUnquoted(n) != nil || strings.ContainsAny(text, "\u0085\u2028\u2029") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// commentLines makes one short line of each text, with nothing in it that could end
// the comment or act on a terminal.
func commentLines(texts []string) string {
	const longest = 160
	var lines []string
	for _, text := range texts {
		words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
		line := []rune(strings.Join(words, " "))
		if len(line) > longest {
			line = append(line[:longest], []rune("...")...)
		}
		lines = append(lines, strings.TrimSpace("# "+string(line)))
	}
	return strings.Join(lines, "\n")
}
