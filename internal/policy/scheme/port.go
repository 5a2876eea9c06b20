package scheme

import (
	"strconv"
	"strings"
)

// A port reads from a string or writes to one. No port leads to a file.
type port struct {
	input, output bool
	// text is what is still to be read.
	text string
	// target is overwritten from its start, as in TinyScheme, and written is what has been sent to it.
	target  *String
	written []byte
}

func (*port) String() string { return "a port" }

type endOfFile struct{}

func (endOfFile) String() string { return "the end of the input" }

var portBuiltins = []Builtin{
	{"open-input-string", 1, 1, func(c Call) Value { return c.newPort(port{input: true, text: c.Text(0)}) }},
	{"open-output-string", 0, 1, func(c Call) Value {
		if len(c.Args) == 0 {
			return c.newPort(port{output: true})
		}
		return c.newPort(port{output: true, target: argument[*String](c, 0, "a string")})
	}},
	{"open-input-output-string", 1, 1, func(c Call) Value {
		return c.newPort(port{input: true, output: true, text: c.Text(0), target: argument[*String](c, 0, "a string")})
	}},
	{"get-output-string", 1, 1, func(c Call) Value { return c.NewString(string(c.outputPort(0).written)) }},
	{"port?", 1, 1, test[*port]},
	{"input-port?", 1, 1, func(c Call) Value { return is[*port](c.Args[0]) && c.Args[0].(*port).input }},
	{"output-port?", 1, 1, func(c Call) Value { return is[*port](c.Args[0]) && c.Args[0].(*port).output }},
	{"eof-object?", 1, 1, test[endOfFile]},
	{"current-input-port", 0, 0, func(c Call) Value { return c.inputPort() }},
	{"current-output-port", 0, 0, func(c Call) Value { return c.outputPort(0) }},
	{"set-input-port", 1, 1, func(c Call) Value {
		c.input = c.inputPort()
		return c.input
	}},
	{"set-output-port", 1, 1, func(c Call) Value {
		c.output = c.outputPort(0)
		return c.output
	}},
	{"close-input-port", 1, 1, func(c Call) Value {
		c.inputPort().input = false
		return true
	}},
	{"close-output-port", 1, 1, func(c Call) Value {
		c.outputPort(0).output = false
		return true
	}},
	{"read", 0, 1, func(c Call) (datum Value) {
		from := c.inputPort()
		datum, from.text = c.ReadDatum(from.text)
		return datum
	}},
	{"read-char", 0, 1, nextChar},
	{"peek-char", 0, 1, nextChar},
	{"char-ready?", 0, 1, func(c Call) Value { return c.inputPort().input }},
	{"display", 1, 2, print},
	{"write", 1, 2, print},
	{"write-char", 1, 2, print},
	{"newline", 0, 1, func(c Call) Value { return c.send(c.outputPort(0), "\n") }},
}

func (in *Interp) newPort(p port) *port {
	in.Allocate(frameSize)
	return &p
}

// inputPort returns the optional first argument. The standard input is empty.
func (c Call) inputPort() *port {
	if len(c.Args) == 0 {
		if c.input == nil {
			c.input = &port{input: true}
		}
		return c.input
	}
	p := argument[*port](c, 0, "an open input port")
	if !p.input {
		c.Expected("an open input port", p)
	}
	return p
}

// outputPort returns optional argument i. The standard output leads nowhere.
func (c Call) outputPort(i int) *port {
	if i >= len(c.Args) {
		if c.output == nil {
			c.nowhere = &port{output: true}
			c.output = c.nowhere
		}
		return c.output
	}
	p := argument[*port](c, i, "an open output port")
	if !p.output {
		c.Expected("an open output port", p)
	}
	return p
}

func nextChar(c Call) Value {
	from := c.inputPort()
	if from.text == "" {
		return endOfFile{}
	}
	next := Char(from.text[0])
	if c.Name == "read-char" {
		from.text = from.text[1:]
	}
	return next
}

func print(c Call) Value {
	to := c.outputPort(1)
	if to == c.nowhere {
		return true
	}
	var text strings.Builder
	c.spell(&text, c.Args[0], c.Name == "write")
	return c.send(to, text.String())
}

func (in *Interp) send(to *port, text string) Value {
	in.Allocate(2 * len(text))
	start := len(to.written)
	to.written = append(to.written, text...)
	if to.target != nil && start < len(to.target.Text) {
		old := to.target.Text
		end := min(len(old), len(to.written))
		in.Allocate(len(old))
		to.target.Text = old[:start] + text[:end-start] + old[end:]
	}
	return true
}

// spell writes all of a value. With quoted set, it can be read back.
func (in *Interp) spell(b *strings.Builder, v Value, quoted bool) {
	in.Step(1)
	in.enter()
	defer in.leave()
	var text string
	switch v := v.(type) {
	case *Vector:
		b.WriteByte('#')
		in.spell(b, in.NewList(v.Items), quoted)
	case *Pair:
		var rest Value = v
		separator := byte('(')
		for cell, ok := v, true; ok; cell, ok = rest.(*Pair) {
			b.WriteByte(separator)
			in.spell(b, cell.Car, quoted)
			rest, separator = cell.Cdr, ' '
		}
		if !is[Null](rest) {
			b.WriteString(" . ")
			in.spell(b, rest, quoted)
		}
		text = ")"
	case *String:
		if in.Watch != nil {
			in.Watch("write", []Value{v})
		}
		if text = v.Text; quoted {
			text = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
		}
	case *Symbol:
		text = v.Name
	case Char:
		if text = string([]byte{byte(v)}); quoted {
			text = describeAtom(v)
		}
	case int64:
		text = strconv.FormatInt(v, 10)
	default:
		text = describeAtom(v)
	}
	in.Allocate(2 + len(text))
	b.WriteString(text)
}
