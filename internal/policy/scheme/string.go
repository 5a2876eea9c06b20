package scheme

import (
	"math"
	"strconv"
	"strings"
)

var stringBuiltins = []Builtin{
	{"string-append", 0, Many, stringAppend},
	{"string?", 1, 1, test[*String]},
	{"string-length", 1, 1, func(c Call) Value { return int64(len(c.view(0))) }},
	{"string-ref", 2, 2, func(c Call) Value {
		text := c.view(0)
		return Char(text[c.index(1, 0, len(text)-1)])
	}},
	{"substring", 2, 3, substring},
	{"split-string", 2, 2, splitString},
	{"string-copy", 1, 1, func(c Call) Value { return c.NewString(c.Text(0)) }},
	{"string", 0, Many, fromChars},
	{"list->string", 1, 1, func(c Call) Value {
		c.Args = c.Items(c.Args[0])
		return fromChars(c)
	}},
	{"string->list", 1, 1, func(c Call) Value {
		var list Value = Null{}
		text := c.Text(0)
		for i := len(text) - 1; i >= 0; i-- {
			list = c.cons(Char(text[i]), list)
		}
		return list
	}},
	{"make-string", 1, 2, func(c Call) Value { return &String{c.repeat(c.index(0, 0, math.MaxInt))} }},
	{"string-fill!", 2, 2, func(c Call) Value {
		s := argument[*String](c, 0, "a string")
		s.Text = c.repeat(len(s.Text))
		return s
	}},
	{"string-set!", 3, 3, func(c Call) Value {
		s := argument[*String](c, 0, "a string")
		i := c.index(1, 0, len(s.Text)-1)
		c.Allocate(len(s.Text))
		s.Text = s.Text[:i] + string([]byte{byte(c.char(2))}) + s.Text[i+1:]
		return s
	}},
	{"string->symbol", 1, 1, func(c Call) Value { return c.intern(c.Text(0)) }},
	{"symbol->string", 1, 1, func(c Call) Value { return c.NewString(argument[*Symbol](c, 0, "a symbol").Name) }},
	{"string->number", 1, 2, stringToNumber},
	{"number->string", 1, 2, func(c Call) Value {
		if n, ok := c.Args[0].(int64); ok {
			return c.NewString(strconv.FormatInt(n, c.radix()))
		}
		return c.NewString(Describe(c.real(0)))
	}},
	{"string=?", 2, Many, compareStrings},
	{"string<?", 2, Many, compareStrings},
	{"string>?", 2, Many, compareStrings},
	{"string<=?", 2, Many, compareStrings},
	{"string>=?", 2, Many, compareStrings},
	{"string-ci=?", 2, Many, compareStrings},
	{"string-ci<?", 2, Many, compareStrings},
	{"string-ci>?", 2, Many, compareStrings},
	{"string-ci<=?", 2, Many, compareStrings},
	{"string-ci>=?", 2, Many, compareStrings},
}

// view is Text for procedures whose cost does not grow with the string.
func (c Call) view(i int) string {
	if s, ok := c.Args[i].(*String); ok {
		return s.Text
	}
	return c.Text(i)
}

func stringAppend(c Call) Value {
	parts := make([]string, len(c.Args))
	c.Allocate(slotSize)
	for i := range parts {
		parts[i] = c.Text(i)
		c.Allocate(len(parts[i]))
	}
	return &String{strings.Join(parts, "")}
}

func substring(c Call) Value {
	text := c.view(0)
	start, end := c.index(1, 0, len(text)), len(text)
	if len(c.Args) > 2 {
		end = c.index(2, start, len(text))
	}
	// The result shares its bytes, which were charged for already.
	c.Allocate(slotSize)
	return &String{text[start:end]}
}

// splitString returns the pieces between separators.
func splitString(c Call) Value {
	text, separator := c.Text(0), c.Text(1)
	if separator == "" {
		c.Expected("a separator", c.Args[1])
	}
	var pieces []Value
	for piece := range strings.SplitSeq(text, separator) {
		c.Allocate(2 * slotSize)
		pieces = append(pieces, &String{piece})
	}
	return c.NewList(pieces)
}

func fromChars(c Call) Value {
	text := make([]byte, len(c.Args))
	for i := range text {
		text[i] = byte(c.char(i))
	}
	return c.NewString(string(text))
}

// repeat returns n copies of the optional second argument.
func (c Call) repeat(n int) string {
	fill := Char(' ')
	if len(c.Args) > 1 {
		fill = c.char(1)
	}
	c.Allocate(n)
	return strings.Repeat(string([]byte{byte(fill)}), n)
}

func (c Call) radix() int {
	if len(c.Args) > 1 {
		return c.index(1, 2, 36)
	}
	return 10
}

func stringToNumber(c Call) Value {
	text := c.Text(0)
	c.Step(len(text) / 4)
	if number, ok := parseNumber(text, c.radix()); ok {
		return number
	}
	if is[Absent](c.Args[0]) {
		// The host knows by now. A number lets it find what else is missing.
		return int64(0)
	}
	return false
}

func compareStrings(c Call) Value {
	fold := strings.Contains(c.Name, "-ci")
	return ordered(c, func(i int) string {
		if !fold {
			return c.Text(i)
		}
		text := []byte(c.Text(i))
		c.Step(len(text) / 8)
		for j, b := range text {
			text[j] = byte(downcase(Char(b)))
		}
		return string(text)
	})
}
