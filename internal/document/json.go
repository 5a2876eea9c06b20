package document

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// jsonWalker builds nodes from text that encoding/json has found valid. That
// package decides what JSON is, but keeps neither positions nor duplicate keys.
type jsonWalker struct {
	rest string
	at   Position
}

func parseJSON(text []byte) (*Node, *diag.Diagnostic) {
	w := jsonWalker{rest: string(text), at: Position{1, 1}}
	return w.value(1)
}

func jsonSyntaxError(text []byte) *diag.Diagnostic {
	const hint = "JSON needs double quotes and a comma between values, and has no comments or trailing commas"
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok {
		return Position{1, 1}.Fault("invalid JSON", hint)
	}
	offset := max(int(syntax.Offset)-1, 0)
	at := positionAt(text, offset)
	culprit, _ := utf8.DecodeRune(text[offset:])
	if fault := lookAlike(at, culprit); fault != nil {
		return fault
	}
	switch message := syntax.Error(); {
	case strings.Contains(message, "exceeded max depth"):
		return tooDeep(at)
	case strings.Contains(message, "unexpected end"):
		return at.Fault("invalid JSON: "+message, "look for a missing bracket or quote, or a file that was cut short")
	case strings.Contains(message, "in string"):
		return at.Fault("invalid JSON: "+message, `inside a string, write a backslash as \\ and a line break as \n`)
	default:
		return at.Fault("invalid JSON: "+message, hint)
	}
}

// take consumes size bytes that hold no line break.
func (w *jsonWalker) take(size int) string {
	token := w.rest[:size]
	w.rest = w.rest[size:]
	w.at.Column += int32(utf8.RuneCountInString(token))
	return token
}

// peek returns the first byte of the next token. In valid JSON, commas and
// colons say nothing that the brackets do not.
func (w *jsonWalker) peek() byte {
	for {
		switch c := w.rest[0]; c {
		case '\n':
			w.rest = w.rest[1:]
			w.at = Position{w.at.Line + 1, 1}
		case ' ', '\t', '\r', ',', ':':
			w.take(1)
		default:
			return c
		}
	}
}

func (w *jsonWalker) value(depth int) (*Node, *diag.Diagnostic) {
	first := w.peek()
	n := &Node{Position: w.at}
	switch {
	case (first == '{' || first == '[') && depth > MaxNesting:
		return nil, tooDeep(w.at)
	case first == '{':
		return n, w.object(n, depth)
	case first == '[':
		return n, w.array(n, depth)
	case first == '"':
		n.Kind, n.Text = String, w.quoted()
		return n, nil
	case first == 'n':
		n.Kind = Null
	case first == 't' || first == 'f':
		n.Kind = Boolean
	default:
		n.Kind = Number
	}
	size := strings.IndexAny(w.rest, ",]} \t\r\n")
	if size < 0 {
		size = len(w.rest)
	}
	n.Text = w.take(size)
	return n, nil
}

func (w *jsonWalker) object(n *Node, depth int) *diag.Diagnostic {
	n.Kind = Mapping
	w.take(1)
	for w.peek() != '}' {
		at := w.at
		key := w.quoted()
		value, fault := w.value(depth + 1)
		if fault != nil {
			return fault
		}
		n.Entries = append(n.Entries, Entry{at, key, value})
	}
	w.take(1)
	return checkUnique(n.Entries)
}

func (w *jsonWalker) array(n *Node, depth int) *diag.Diagnostic {
	n.Kind = List
	w.take(1)
	for w.peek() != ']' {
		item, fault := w.value(depth + 1)
		if fault != nil {
			return fault
		}
		n.Items = append(n.Items, item)
	}
	w.take(1)
	return nil
}

func (w *jsonWalker) quoted() string {
	end, escaped := 1, false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			escaped = true
			end++
		}
	}
	token := w.take(end + 1)
	if !escaped {
		return token[1:end]
	}
	var text string
	_ = json.Unmarshal([]byte(token), &text) // The whole document is valid.
	return text
}

// JSON returns the value as JSON, with its keys in order. A YAML number that JSON
// cannot spell, such as 0755, becomes a string.
func (n *Node) JSON() string { return string(appendJSON(nil, n)) }

func appendJSON(out []byte, n *Node) []byte {
	switch {
	case n.Kind == Mapping:
		out = append(out, '{')
		for i, e := range n.Entries {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(appendJSONString(out, e.Key), ':')
			out = appendJSON(out, e.Value)
		}
		return append(out, '}')
	case n.Kind == List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case n.Kind == Null:
		return append(out, "null"...)
	case n.Kind != String && json.Valid([]byte(strings.ToLower(n.Text))):
		return append(out, strings.ToLower(n.Text)...)
	default:
		return appendJSONString(out, n.Text)
	}
}

func appendJSONString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return append(out, quoted...)
}
