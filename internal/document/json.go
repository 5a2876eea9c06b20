package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// jsonReader builds nodes from text that is valid JSON. It reads token by token, as
// json.Unmarshal keeps neither positions nor duplicate keys.
type jsonReader struct {
	tokens *json.Decoder
	text   []byte
	// at is the position of text[offset], which starts the latest token.
	at     Position
	offset int
	values int
	// keepsRepeats is set if a key may be written twice.
	keepsRepeats bool
}

// StrictJSON reads another program's JSON as JavaScript would: nothing but JSON is taken, and a
// key may be repeated. Each of its entries is kept. The error's position has no file.
func StrictJSON(text []byte) (*Node, *diag.Diagnostic) {
	switch {
	case len(text) > MaxBytes:
		return nil, tooLarge()
	case len(bytes.TrimSpace(text)) == 0:
		return nil, Position{1, 1}.Fault("it is empty", "write the settings as a JSON object")
	case !json.Valid(text):
		return nil, jsonSyntaxError(text)
	}
	return (&jsonReader{keepsRepeats: true}).read(text)
}

func parseJSON(text []byte) (*Node, *diag.Diagnostic) { return new(jsonReader).read(text) }

func (r *jsonReader) read(text []byte) (*Node, *diag.Diagnostic) {
	r.tokens, r.text, r.at = json.NewDecoder(bytes.NewReader(text)), text, Position{1, 1}
	r.tokens.UseNumber()
	return r.value(1)
}

// next returns the next token, and moves r.at to its start.
func (r *jsonReader) next() json.Token {
	start := len(r.text) - len(bytes.TrimLeft(r.text[r.tokens.InputOffset():], " \t\r\n,:"))
	r.at, r.offset = r.at.after(r.text[r.offset:start]), start
	token, _ := r.tokens.Token() // The whole text is valid.
	return token
}

func (r *jsonReader) value(depth int) (*Node, *diag.Diagnostic) {
	token := r.next()
	if r.values++; r.values > MaxValues {
		return nil, tooManyValues(r.at)
	}
	n := &Node{Position: r.at}
	switch token := token.(type) {
	case json.Delim:
		n.Kind = List
		if token == '{' {
			n.Kind = Mapping
		}
		return n, r.members(n, depth)
	case string:
		n.Kind, n.Text = String, token
	case json.Number:
		n.Kind, n.Text = Number, token.String()
	case bool:
		n.Kind, n.Text = Boolean, strconv.FormatBool(token)
	default:
		n.Kind, n.Text = Null, "null"
	}
	return n, nil
}

// members reads what a list or a mapping holds, and its closing bracket.
func (r *jsonReader) members(n *Node, depth int) *diag.Diagnostic {
	if depth > MaxNesting {
		return tooDeep(n.Position)
	}
	for r.tokens.More() {
		var key string
		if n.Kind == Mapping {
			key, _ = r.next().(string)
		}
		keyAt := r.at
		value, fault := r.value(depth + 1)
		switch {
		case fault != nil:
			return fault
		case n.Kind == Mapping:
			n.Entries = append(n.Entries, Entry{keyAt, key, value})
		default:
			n.Items = append(n.Items, value)
		}
	}
	r.next()
	if r.keepsRepeats {
		return nil
	}
	return checkUnique(n.Entries)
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

// JSON returns the value as JSON, with its keys in order. A YAML number that JSON
// cannot spell, such as 0755, becomes a string.
func (n *Node) JSON() string { return string(appendJSON(nil, n)) }

// IndentedJSON is [Node.JSON] with a line for each value.
func (n *Node) IndentedJSON() []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, appendJSON(nil, n), "", "  ") // What appendJSON writes is valid.
	return out.Bytes()
}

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
