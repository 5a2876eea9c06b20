package specimens

import "go.yaml.in/yaml/v4"

// expander turns a YAML tree into nodes, resolving aliases and merge keys. An
// alias shares its anchor's nodes but is charged their full size, so an alias
// bomb is refused without being expanded.
type expander struct {
	// anchors holds nil for an anchor whose value is still being read.
	anchors map[*yaml.Node]*anchor
	// size is about the least number of bytes that would spell the values so far.
	size    int
	deepest int
}

type anchor struct {
	value  *node
	size   int
	height int
}

func (e *expander) value(source *yaml.Node, depth int) (*node, *Error) {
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

func (e *expander) alias(source *yaml.Node, depth int) (*node, *Error) {
	at := yamlPosition(source)
	target := e.anchors[source.Alias]
	if target == nil {
		return nil, at.fault("alias "+quote(source.Value)+" is used before its anchor's value is complete", "a value cannot contain itself")
	}
	if e.size += target.size; e.size > maxSpecimenBytes {
		return nil, tooLargeExpanded(at)
	}
	if e.deepest = max(e.deepest, depth-1+target.height); e.deepest > maxNesting {
		return nil, tooDeep(at)
	}
	n := *target.value
	n.position = at
	return &n, nil
}

func (e *expander) convert(source *yaml.Node, depth int) (*node, *Error) {
	n := &node{position: yamlPosition(source), text: source.Value}
	if e.size += len(source.Value) + 1; e.size > maxSpecimenBytes {
		return nil, tooLargeExpanded(n.position)
	}
	if source.Kind == yaml.ScalarNode {
		return n, classify(n, source)
	}
	if e.deepest = max(e.deepest, depth); depth > maxNesting {
		return nil, tooDeep(n.position)
	}
	if source.Kind == yaml.MappingNode {
		return n, e.mapping(n, source, depth)
	}
	n.kind, n.items = listNode, make([]*node, len(source.Content))
	for i, item := range source.Content {
		var fault *Error
		if n.items[i], fault = e.value(item, depth+1); fault != nil {
			return nil, fault
		}
	}
	return n, nil
}

func classify(n *node, source *yaml.Node) *Error {
	switch tag := source.ShortTag(); tag {
	case "!!null":
		n.kind = nullNode
	case "!!bool":
		n.kind = booleanNode
	case "!!int", "!!float":
		n.kind = numberNode
	case "!!str", "!!timestamp", "!!merge":
		n.kind = stringNode
	default:
		return n.fault("the YAML tag "+quote(tag)+" means nothing in a specimen", "put quotes around a value that starts with !")
	}
	return checkUnquoted(source)
}

func (e *expander) mapping(n *node, source *yaml.Node, depth int) *Error {
	n.kind, n.entries = mappingNode, make([]entry, 0, len(source.Content)/2)
	merge := -1
	for i := 0; i+1 < len(source.Content); i += 2 {
		key, fault := e.value(source.Content[i], depth+1)
		if fault != nil {
			return fault
		}
		if key.kind == listNode || key.kind == mappingNode {
			return key.fault("a key cannot be "+key.kind.String(), "put quotes around text that starts with { or [")
		}
		value, fault := e.value(source.Content[i+1], depth+1)
		if fault != nil {
			return fault
		}
		if source.Content[i].ShortTag() == "!!merge" {
			merge = len(n.entries)
		}
		n.entries = append(n.entries, entry{key.position, key.text, value})
	}
	if fault := checkUnique(n.entries); fault != nil || merge < 0 {
		return fault
	}
	return e.merge(n, merge)
}

// merge replaces the "<<" entry at index with the entries that it names. The
// mapping's own keys win, and then those of earlier mappings.
func (e *expander) merge(n *node, index int) *Error {
	own, merged := n.entries, n.entries[index].value
	sources := []*node{merged}
	if merged.kind == listNode {
		sources = merged.items
	}
	taken := make(map[string]bool, len(own))
	for _, member := range own {
		taken[member.key] = true
	}
	n.entries = own[:index:index]
	for _, source := range sources {
		if source.kind != mappingNode {
			return source.fault("<< merges mappings, and this is "+source.kind.String(), "write <<: *NAME, where &NAME is on a mapping")
		}
		// Merges within merges copy the same entries again at every level.
		if e.size += len(source.entries); e.size > maxSpecimenBytes {
			return tooLargeExpanded(source.position)
		}
		for _, member := range source.entries {
			if !taken[member.key] {
				taken[member.key] = true
				n.entries = append(n.entries, member)
			}
		}
	}
	n.entries = append(n.entries, own[index+1:]...)
	return nil
}
