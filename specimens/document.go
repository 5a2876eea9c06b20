package specimens

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type position struct{ line, column int32 }

func (p position) fault(message, hint string) *Error {
	return &Error{Outcome: badRequest, Line: int(p.line), Column: int(p.column), Message: message, Hint: hint}
}

func positionAt(text []byte, offset int) position {
	before := text[:max(0, min(offset, len(text)))]
	lastLine := before[bytes.LastIndexByte(before, '\n')+1:]
	return position{int32(bytes.Count(before, []byte("\n")) + 1), int32(utf8.RuneCount(lastLine) + 1)}
}

type nodeKind uint8

const (
	nullNode nodeKind = iota
	booleanNode
	numberNode
	stringNode
	listNode
	mappingNode
)

func (k nodeKind) String() string {
	return [...]string{"empty", "a boolean", "a number", "a string", "a list", "a mapping"}[k]
}

// node is a value in either syntax. A nil node is a value that is absent.
type node struct {
	position
	kind nodeKind
	// text is a scalar as it was spelled, so 0755 and 1.10 lose nothing.
	text    string
	items   []*node
	entries []entry
}

// entry is one member of a mapping, at the position of its key.
type entry struct {
	position
	key   string
	value *node
}

// get returns the value under key, or nil.
func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	for _, e := range n.entries {
		if e.key == key {
			return e.value
		}
	}
	return nil
}

// unset reports whether the value is absent or null.
func (n *node) unset() bool { return n == nil || n.kind == nullNode }

func checkUnique(entries []entry) *Error {
	lines := make(map[string]int32, len(entries))
	for _, e := range entries {
		if line, seen := lines[e.key]; seen {
			return e.fault(fmt.Sprintf("duplicate key %s, first written on line %d", quote(e.key), line),
				"remove one of them or, if it starts a new step, put \"- \" before it")
		}
		lines[e.key] = e.line
	}
	return nil
}

func parseDocument(name string, data []byte) (*node, *Error) {
	if len(data) > maxSpecimenBytes {
		return nil, tooLarge()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) {
		return nil, positionAt(text, validPrefix(text)).fault("the text is not valid UTF-8", "save the file as UTF-8")
	}
	trimmed := bytes.TrimSpace(text)
	if len(trimmed) == 0 {
		return nil, emptyDocument()
	}
	if json.Valid(text) {
		return parseJSON(text)
	}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json":
		return nil, jsonSyntaxError(text)
	case ".yaml", ".yml":
		return parseYAML(text)
	}
	root, fault := parseYAML(text)
	if fault != nil && trimmed[0] == '{' && bytes.HasPrefix(bytes.TrimSpace(trimmed[1:]), []byte(`"`)) {
		return nil, jsonSyntaxError(text)
	}
	return root, fault
}

func emptyDocument() *Error {
	return position{1, 1}.fault("the document is empty", "a specimen needs at least a policy, such as policy: {file: profile.sb}")
}

// validPrefix returns how many bytes at the start of text are UTF-8.
func validPrefix(text []byte) int {
	offset := 0
	for offset < len(text) {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return offset
}
