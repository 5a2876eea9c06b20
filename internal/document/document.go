// Package document reads JSON, YAML or TOML into one tree that keeps every value's position
// and spelling, and decodes that tree with errors that say where and what to do.
//
// sandwitness-exec links it, so it imports no protobuf and initialises nothing at start-up.
package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// A Position is a line and a column, counted from 1. It is smaller than a
// [diag.Position] because every node has one.
type Position struct{ Line, Column int32 }

// Fault returns a bad_request error at the position. [Decode] adds the file's name.
func (p Position) Fault(message, hint string) *diag.Diagnostic {
	at := diag.Position{Line: int(p.Line), Column: int(p.Column)}
	return diag.Errorf(diag.BadRequest, at, "%s", message).WithHint(hint)
}

// after returns the position that is reached from p by reading text.
func (p Position) after(text []byte) Position {
	if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
		p = Position{p.Line + int32(bytes.Count(text, []byte("\n"))), 1}
		text = text[end+1:]
	}
	p.Column += int32(utf8.RuneCount(text))
	return p
}

func positionAt(text []byte, offset int) Position {
	return Position{1, 1}.after(text[:max(0, min(offset, len(text)))])
}

// Kind says what sort of value a node is.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Boolean
	Number
	String
	List
	Mapping
)

func (k Kind) String() string {
	return [...]string{"empty", "a boolean", "a number", "a string", "a list", "a mapping"}[k]
}

// A Node is a value in either syntax. A nil Node is a value that is absent.
type Node struct {
	Position
	Kind Kind
	// OneLine asks [Node.YAML] to write a list or a mapping in brackets.
	OneLine bool
	// folds is set for a YAML scalar in any style but |, whose line breaks become spaces.
	folds bool
	// unquotedLine is the line on which a YAML scalar with no quotes, | or > starts. An alias keeps it.
	unquotedLine int32
	// Text is a scalar as it was spelled, so 0755 and 1.10 lose nothing.
	Text    string
	Items   []*Node
	Entries []Entry
}

// An Entry is one member of a mapping, at the position of its key.
type Entry struct {
	Position
	Key   string
	Value *Node
}

// Get returns the value under key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, e := range n.Entries {
		if e.Key == key {
			return e.Value
		}
	}
	return nil
}

// Unset reports whether the value is absent or null.
func (n *Node) Unset() bool { return n == nil || n.Kind == Null }

func checkUnique(entries []Entry) *diag.Diagnostic {
	lines := make(map[string]int32, len(entries))
	for _, e := range entries {
		if line, seen := lines[e.Key]; seen {
			return e.Fault(fmt.Sprintf("duplicate key %s, first written on line %d", diag.Quote(e.Key), line),
				"remove one of them or, if it starts a new step, put \"- \" before it")
		}
		lines[e.Key] = e.Line
	}
	return nil
}

func decodeText(data []byte) ([]byte, *diag.Diagnostic) {
	if len(data) > MaxBytes {
		return nil, tooLarge()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) {
		return nil, positionAt(text, validPrefix(text)).Fault("the text is not valid UTF-8", "save the file as UTF-8")
	}
	return text, nil
}

func parse(name string, data []byte) (*Node, *diag.Diagnostic) {
	text, fault := decodeText(data)
	if fault != nil {
		return nil, fault
	}
	trimmed := bytes.TrimSpace(text)
	if len(trimmed) == 0 {
		return nil, emptyDocument()
	}
	if fence := []byte("```"); bytes.HasPrefix(trimmed, fence) {
		return nil, positionAt(text, bytes.Index(text, fence)).Fault("the text starts with a Markdown code fence", "remove the lines of ```")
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
	// The name does not say which it is, so give the error of the syntax that it looks like.
	looksLikeJSON := trimmed[0] == '{' && bytes.HasPrefix(bytes.TrimSpace(trimmed[1:]), []byte(`"`))
	root, fault := parseYAML(text)
	if fault != nil && looksLikeJSON {
		return nil, jsonSyntaxError(text)
	}
	return root, fault
}

func emptyDocument() *diag.Diagnostic {
	return Position{1, 1}.Fault("the document is empty", "a specimen needs at least a policy, such as policy: {file: profile.sb}")
}

// validPrefix returns how many bytes at the start of text are UTF-8.
func validPrefix(text []byte) int {
	for offset, r := range string(text) {
		if r == utf8.RuneError && !bytes.HasPrefix(text[offset:], []byte("\uFFFD")) {
			return offset
		}
	}
	return len(text)
}
