package scheme

import "strings"

var charBuiltins = []Builtin{
	{"char?", 1, 1, test[Char]},
	{"char->integer", 1, 1, func(c Call) Value { return int64(c.char(0)) }},
	{"integer->char", 1, 1, func(c Call) Value { return Char(c.index(0, 0, 255)) }},
	{"char-upcase", 1, 1, func(c Call) Value { return upcase(c.char(0)) }},
	{"char-downcase", 1, 1, func(c Call) Value { return downcase(c.char(0)) }},
	{"char-alphabetic?", 1, 1, func(c Call) Value { return upcase(c.char(0)) != downcase(c.char(0)) }},
	{"char-numeric?", 1, 1, func(c Call) Value { return '0' <= c.char(0) && c.char(0) <= '9' }},
	{"char-whitespace?", 1, 1, func(c Call) Value { return isSpace(byte(c.char(0))) }},
	{"char-upper-case?", 1, 1, func(c Call) Value { return c.char(0) != downcase(c.char(0)) }},
	{"char-lower-case?", 1, 1, func(c Call) Value { return c.char(0) != upcase(c.char(0)) }},
	{"char=?", 2, Many, compareChars},
	{"char<?", 2, Many, compareChars},
	{"char>?", 2, Many, compareChars},
	{"char<=?", 2, Many, compareChars},
	{"char>=?", 2, Many, compareChars},
	{"char-ci=?", 2, Many, compareChars},
	{"char-ci<?", 2, Many, compareChars},
	{"char-ci>?", 2, Many, compareChars},
	{"char-ci<=?", 2, Many, compareChars},
	{"char-ci>=?", 2, Many, compareChars},
}

func upcase(c Char) Char {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

func downcase(c Char) Char {
	if 'A' <= c && c <= 'Z' {
		return c - 'A' + 'a'
	}
	return c
}

func compareChars(c Call) Value {
	if strings.Contains(c.Name, "-ci") {
		return ordered(c, func(i int) Char { return downcase(c.char(i)) })
	}
	return ordered(c, c.char)
}
