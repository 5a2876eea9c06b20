package specimens

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/internal/document"
)

// These functions build the tree that the writer prints.

func text(value string) *document.Node { return &document.Node{Kind: document.String, Text: value} }

func number[T int | uint64](value T) *document.Node {
	return &document.Node{Kind: document.Number, Text: fmt.Sprint(value)}
}

func list[T any](items []T, write func(T) *document.Node) *document.Node {
	n := &document.Node{Kind: document.List}
	for _, item := range items {
		n.Items = append(n.Items, write(item))
	}
	return n
}

// mapping leaves out the entries that have no value.
func mapping(entries ...document.Entry) *document.Node {
	entries = slices.DeleteFunc(entries, func(e document.Entry) bool { return e.Value == nil })
	return &document.Node{Kind: document.Mapping, Entries: entries}
}

func sortedMapping[T any](values map[string]T, write func(T) *document.Node) *document.Node {
	n := mapping()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		n.Entries = append(n.Entries, entry(key, write(values[key])))
	}
	return n
}

func oneLine(n *document.Node) *document.Node {
	n.OneLine = true
	return n
}

func entry(key string, value *document.Node) document.Entry {
	return document.Entry{Key: key, Value: value}
}

// field is an entry that is left out if its text is empty.
func field(key, value string) document.Entry {
	if value == "" {
		return entry(key, nil)
	}
	return entry(key, text(value))
}

// section is an entry that is left out if its list or mapping is empty.
func section(key string, value *document.Node) document.Entry {
	if len(value.Items)+len(value.Entries) == 0 {
		return entry(key, nil)
	}
	return entry(key, value)
}

// optional is an entry that is left out if value is nil.
func optional[T any](key string, value *T, write func(T) *document.Node) document.Entry {
	if value == nil {
		return entry(key, nil)
	}
	return entry(key, write(*value))
}
