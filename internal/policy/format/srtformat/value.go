package srtformat

import (
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// A file is one settings file.
type file struct {
	name string
	// scope is one of Claude Code's, and base is where a relative path starts.
	scope, base string
}

// A value is a part of a file. Its node is nil if the file does not have it.
type value struct {
	*document.Node
	file *file
	// path is its key from the top, such as filesystem.denyRead. An item has its list's.
	path string
}

func (v value) get(keys ...string) value {
	for _, key := range keys {
		v = value{v.Get(key), v.file, strings.TrimPrefix(v.path+"."+key, ".")}
	}
	return v
}

func (v value) isSet() bool  { return v.Node != nil }
func (v value) isTrue() bool { return v.isSet() && v.Kind == document.Boolean && v.Text == "true" }

// text is empty for a value that is not set.
func (v value) text() string {
	if !v.isSet() {
		return ""
	}
	return v.Text
}

// name is the last part of the value's key.
func (v value) name() string { return v.path[strings.LastIndexByte(v.path, '.')+1:] }

func (v value) items() (items []value) {
	if v.isSet() {
		for _, item := range v.Items {
			items = append(items, value{item, v.file, v.path})
		}
	}
	return items
}

// members returns the values of a mapping, each with its key.
func (v value) members(yield func(key string, member value) bool) {
	if !v.isSet() {
		return
	}
	for _, e := range v.Entries {
		if !yield(e.Key, value{e.Value, v.file, strings.TrimPrefix(v.path+"."+diag.Printable(e.Key), ".")}) {
			return
		}
	}
}

func (v value) position() diag.Position {
	return diag.Position{File: v.file.name, Line: int(v.Line), Column: int(v.Column)}
}

// key cites a value that is set.
func (v value) key() agent.Key {
	return agent.Key{Pos: v.position(), Text: fmt.Sprintf("%s: %s", v.path, diag.Printable(v.JSON()))}
}

// layers are the same part of several files, weakest first.
type layers []value

func (l layers) in(keys ...string) (inner layers) {
	for _, v := range l {
		inner = append(inner, v.get(keys...))
	}
	return inner
}

// strongest returns the value that counts, which may not be set.
func (l layers) strongest(keys ...string) (found value) {
	for _, v := range l.in(keys...) {
		if v.isSet() || !found.isSet() {
			found = v
		}
	}
	return found
}

// all returns the items of a list in every file, as lists add up.
func (l layers) all(keys ...string) (items []value) {
	for _, v := range l.in(keys...) {
		items = append(items, v.items()...)
	}
	return items
}
