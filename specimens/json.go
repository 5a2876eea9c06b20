package specimens

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// jsonWalker builds nodes from text that encoding/json has found valid. That
// package decides what JSON is, but keeps neither positions nor duplicate keys.
type jsonWalker struct {
	rest string
	at   position
}

func parseJSON(text []byte) (*node, *Error) {
	w := jsonWalker{rest: string(text), at: position{1, 1}}
	return w.value(1, false)
}

func jsonSyntaxError(text []byte) *Error {
	const hint = "JSON needs double quotes and a comma between values, and has no comments or trailing commas"
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok {
		return position{1, 1}.fault("invalid JSON", hint)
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
		return at.fault("invalid JSON: "+message, "look for a missing bracket or quote, or a file that was cut short")
	case strings.Contains(message, "in string"):
		return at.fault("invalid JSON: "+message, `inside a string, write a backslash as \\ and a line break as \n`)
	default:
		return at.fault("invalid JSON: "+message, hint)
	}
}

// take consumes size bytes that hold no line break.
func (w *jsonWalker) take(size int) string {
	token := w.rest[:size]
	w.rest = w.rest[size:]
	w.at.column += int32(utf8.RuneCountInString(token))
	return token
}

// peek returns the first byte of the next token. In valid JSON, commas and
// colons say nothing that the brackets do not.
func (w *jsonWalker) peek() byte {
	for {
		switch c := w.rest[0]; c {
		case '\n':
			w.rest = w.rest[1:]
			w.at = position{w.at.line + 1, 1}
		case ' ', '\t', '\r', ',', ':':
			w.take(1)
		default:
			return c
		}
	}
}

func (w *jsonWalker) value(depth int, isPlan bool) (*node, *Error) {
	first := w.peek()
	n := &node{position: w.at}
	switch {
	case (first == '{' || first == '[') && depth > maxNesting:
		return nil, tooDeep(w.at)
	case first == '{':
		return n, w.object(n, depth)
	case first == '[':
		return n, w.array(n, depth, isPlan)
	case first == '"':
		n.kind, n.text = stringNode, w.quoted()
		return n, nil
	case first == 'n':
		n.kind = nullNode
	case first == 't' || first == 'f':
		n.kind = booleanNode
	default:
		n.kind = numberNode
	}
	size := strings.IndexAny(w.rest, ",]} \t\r\n")
	if size < 0 {
		size = len(w.rest)
	}
	n.text = w.take(size)
	return n, nil
}

func (w *jsonWalker) object(n *node, depth int) *Error {
	n.kind = mappingNode
	w.take(1)
	for w.peek() != '}' {
		at := w.at
		key := w.quoted()
		value, fault := w.value(depth+1, depth == 1 && key == "probe_plan")
		if fault != nil {
			return fault
		}
		n.entries = append(n.entries, entry{at, key, value})
	}
	w.take(1)
	return checkUnique(n.entries)
}

func (w *jsonWalker) array(n *node, depth int, isPlan bool) *Error {
	n.kind = listNode
	w.take(1)
	for w.peek() != ']' {
		if isPlan && len(n.items) == maxSteps {
			return tooManySteps(w.at)
		}
		item, fault := w.value(depth+1, false)
		if fault != nil {
			return fault
		}
		n.items = append(n.items, item)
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

// appendJSON writes n as JSON, in order. A YAML number that JSON cannot spell,
// such as 0755, becomes a string.
func appendJSON(out []byte, n *node) []byte {
	switch {
	case n.kind == mappingNode:
		out = append(out, '{')
		for i, e := range n.entries {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(appendJSONString(out, e.key), ':')
			out = appendJSON(out, e.value)
		}
		return append(out, '}')
	case n.kind == listNode:
		out = append(out, '[')
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case n.kind == nullNode:
		return append(out, "null"...)
	case n.kind != stringNode && json.Valid([]byte(strings.ToLower(n.text))):
		return append(out, strings.ToLower(n.text)...)
	default:
		return appendJSONString(out, n.text)
	}
}

func appendJSONString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return append(out, quoted...)
}
