package document

import (
	"go.yaml.in/yaml/v4"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// expander turns a YAML tree into nodes, resolving aliases and merge keys. An
// alias shares its anchor's nodes but is charged their full size, so an alias
// bomb is refused without being expanded.
type expander struct {
	// anchors holds nil for an anchor whose value is still being read.
	anchors map[*yaml.Node]*anchor
	// size is that of the values so far: their text, and valueOverhead for each.
	size int
	// deepest is the deepest level that a list or a mapping has reached.
	deepest int
}

// valueOverhead makes many tiny values count against [MaxBytes], as each takes memory.
const valueOverhead = 16

// An anchor is a named value, with what each alias of it adds to the document.
type anchor struct {
	value *Node
	size  int
	// height is how many levels of lists and mappings the value has.
	height int
}

// value converts any node, and measures it if it has an anchor.
func (e *expander) value(source *yaml.Node, depth int) (*Node, *diag.Diagnostic) {
	if source.Kind == yaml.AliasNode {
		return e.alias(source, depth)
	}
	if source.Anchor == "" {
		return e.convert(source, depth)
	}
	sizeBefore, deepestBefore := e.size, e.deepest
	e.anchors[source], e.deepest = nil, depth-1
	n, fault := e.convert(source, depth)
	e.anchors[source] = &anchor{value: n, size: e.size - sizeBefore, height: e.deepest - (depth - 1)}
	e.deepest = max(e.deepest, deepestBefore)
	return n, fault
}

func (e *expander) alias(source *yaml.Node, depth int) (*Node, *diag.Diagnostic) {
	at := yamlPosition(source)
	target := e.anchors[source.Alias]
	if target == nil {
		return nil, at.Fault("alias "+diag.Quote(source.Value)+" is used before its anchor's value is complete", "a value cannot contain itself")
	}
	if e.size += target.size; e.size > MaxBytes {
		return nil, tooLargeExpanded(at)
	}
	if e.deepest = max(e.deepest, depth-1+target.height); e.deepest > MaxNesting {
		return nil, tooDeep(at)
	}
	n := *target.value
	n.Position = at
	return &n, nil
}

func (e *expander) convert(source *yaml.Node, depth int) (*Node, *diag.Diagnostic) {
	n := &Node{Position: yamlPosition(source), Text: source.Value}
	e.size += len(source.Value) + valueOverhead
	if source.Kind == yaml.ScalarNode {
		n.folds = source.Style&yaml.LiteralStyle == 0
		if source.Style&^yaml.TaggedStyle == 0 {
			n.unquotedLine = n.Line
		}
		return n, classify(n, source)
	}
	if e.deepest = max(e.deepest, depth); depth > MaxNesting {
		return nil, tooDeep(n.Position)
	}
	if source.Kind == yaml.MappingNode {
		return n, e.mapping(n, source, depth)
	}
	n.Kind, n.Items = List, make([]*Node, len(source.Content))
	for i, item := range source.Content {
		var fault *diag.Diagnostic
		if n.Items[i], fault = e.value(item, depth+1); fault != nil {
			return nil, fault
		}
	}
	return n, nil
}

// classify sets the kind of a scalar.
func classify(n *Node, source *yaml.Node) *diag.Diagnostic {
	switch tag := source.ShortTag(); tag {
	case "!!null":
		n.Kind = Null
	case "!!bool":
		n.Kind = Boolean
	case "!!int", "!!float":
		n.Kind = Number
	case "!!str", "!!timestamp", "!!merge":
		n.Kind = String
	default:
		return n.Fault("the YAML tag "+diag.Quote(tag)+" means nothing in a specimen", "put quotes around a value that starts with !")
	}
	return checkUnquoted(source)
}

func (e *expander) mapping(n *Node, source *yaml.Node, depth int) *diag.Diagnostic {
	n.Kind, n.Entries = Mapping, make([]Entry, 0, len(source.Content)/2)
	merge := -1
	for i := 0; i+1 < len(source.Content); i += 2 {
		key, fault := e.value(source.Content[i], depth+1)
		if fault != nil {
			return fault
		}
		if key.Kind == List || key.Kind == Mapping {
			return key.Fault("a key cannot be "+key.Kind.String(), "put quotes around text that starts with { or [")
		}
		value, fault := e.value(source.Content[i+1], depth+1)
		if fault != nil {
			return fault
		}
		if source.Content[i].ShortTag() == "!!merge" {
			merge = len(n.Entries)
		}
		n.Entries = append(n.Entries, Entry{key.Position, key.Text, value})
	}
	if fault := checkUnique(n.Entries); fault != nil || merge < 0 {
		return fault
	}
	return e.merge(n, merge)
}

// merge replaces the "<<" entry at index with the entries that it names. The
// mapping's own keys win, and then those of earlier mappings.
func (e *expander) merge(n *Node, index int) *diag.Diagnostic {
	own, merged := n.Entries, n.Entries[index].Value
	sources := []*Node{merged}
	if merged.Kind == List {
		sources = merged.Items
	}
	taken := make(map[string]bool, len(own))
	for _, member := range own {
		taken[member.Key] = true
	}
	n.Entries = own[:index:index]
	for _, source := range sources {
		if source.Kind != Mapping {
			return source.Fault("<< merges mappings, and this is "+source.Kind.String(), "write <<: *NAME, where &NAME is on a mapping")
		}
		// Merges within merges copy the same entries again at every level.
		if e.size += len(source.Entries) * valueOverhead; e.size > MaxBytes {
			return tooLargeExpanded(source.Position)
		}
		for _, member := range source.Entries {
			if !taken[member.Key] {
				taken[member.Key] = true
				n.Entries = append(n.Entries, member)
			}
		}
	}
	n.Entries = append(n.Entries, own[index+1:]...)
	return nil
}
