package scheme

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// skipString passes a "string" or a #"raw string" and reports whether it ended.
func (r *reader) skipString() bool {
	raw := r.at("#")
	if raw {
		r.offset++
	}
	for r.offset++; r.offset < len(r.text); r.offset++ {
		switch c := r.text[r.offset]; {
		case c == '"':
			r.offset++
			return true
		case c == '\\' && !raw && r.offset+1 < len(r.text):
			r.offset++
		}
	}
	return false
}

// stringBody returns what stands between the quotes.
func (r *reader) stringBody() string {
	start := r.offset
	closed := r.skipString()
	_, body, _ := strings.Cut(r.text[start:r.offset], `"`)
	if r.runaway == 0 && (!closed || strings.Contains(body, "\n")) {
		r.runaway = start
	}
	if closed {
		r.checkEncoding(start)
		return body[:len(body)-1]
	}
	if line, _, _ := strings.Cut(r.text[r.runaway:], "\n"); strings.ContainsAny(line, "“”") {
		r.fail(r.runaway, "unterminated string: a smart quote does not end it", `replace each curly quote with "`)
	}
	r.fail(r.runaway, "unterminated string", `add the closing "`)
	return ""
}

// checkEncoding refuses a string from a file in Latin-1 or the like. Its bytes are
// not those of the name that it shows, so a deny would protect nothing.
func (r *reader) checkEncoding(start int) {
	for i, c := range r.text[start:r.offset] {
		if at := start + i; c == utf8.RuneError && !strings.HasPrefix(r.text[at:], "\uFFFD") {
			r.fail(at, "the text is not valid UTF-8", fmt.Sprintf(`save the file as UTF-8, or write \x%02x if the name has that very byte`, r.text[at]))
		}
	}
}

func (r *reader) quotedString() Value {
	start := r.offset
	body := r.stringBody()
	if !strings.Contains(body, `\`) {
		return r.literal(start, body)
	}
	text := make([]byte, 0, len(body))
	for i := 0; i < len(body); i++ {
		c := body[i]
		if c == '\\' {
			var width int
			if c, width = unescape(body[i+1:]); width == 0 {
				r.fail(start+1+i, "bad escape in a string", `write \xHH with two hex digits, \377 at most, or \\ for a backslash`)
			}
			i += width
		}
		text = append(text, c)
	}
	return r.literal(start, string(text))
}

func (r *reader) literal(start int, text string) Value {
	r.in.host.Literal(text, r.span(start))
	return r.in.NewString(text)
}

// unescape decodes what follows a backslash; a width of 0 means it is bad. As
// in TinyScheme, an unknown escape loses its backslash.
func unescape(s string) (c byte, width int) {
	switch s[0] {
	case 'n':
		return '\n', 1
	case 't':
		return '\t', 1
	case 'r':
		return '\r', 1
	case 'x', 'X':
		code, err := strconv.ParseUint(s[1:min(3, len(s))], 16, 8)
		if err != nil || len(s) < 3 {
			return 0, 0
		}
		return byte(code), 3
	}
	for width < min(3, len(s)) && '0' <= s[width] && s[width] <= '7' {
		width++
	}
	if width == 0 {
		return s[0], 1
	}
	code, err := strconv.ParseUint(s[:width], 8, 8)
	if err != nil {
		return 0, 0
	}
	return byte(code), width
}

// sharp reads the literals that start with #.
func (r *reader) sharp() Value {
	start := r.offset
	switch {
	case r.at(`#"`):
		return r.literal(start, r.stringBody())
	case r.at("#("):
		r.offset++
		return r.in.vector(r.in.Items(r.list()))
	case r.at(`#\`) && start+2 < len(r.text):
		r.offset += 3
		r.token()
		if c, ok := parseChar(r.text[start+2 : r.offset]); ok {
			return c
		}
	default:
		token := r.token()
		if value, ok := parseSharp(token); ok {
			return value
		}
		r.checkName(start, token)
	}
	r.fail(start, fmt.Sprintf("cannot read %.40q", r.text[start:r.offset]), `a comment starts with ; and a regular expression with #"`)
	return nil
}

func parseSharp(token string) (Value, bool) {
	mark := strings.ToLower(token[:min(2, len(token))])
	if radix, ok := map[string]int{"#b": 2, "#o": 8, "#d": 10, "#x": 16}[mark]; ok {
		return parseNumber(token[2:], radix)
	}
	return mark == "#t", len(token) == 2 && (mark == "#t" || mark == "#f")
}

func parseChar(name string) (Char, bool) {
	if len(name) == 1 {
		return Char(name[0]), true
	}
	named := map[string]Char{"space": ' ', "newline": '\n', "tab": '\t', "return": '\r', "nul": 0, "null": 0}
	if c, ok := named[strings.ToLower(name)]; ok {
		return c, true
	}
	code, err := strconv.ParseUint(name[1:], 16, 8)
	return Char(code), name[0] == 'x' && err == nil
}

func parseNumber(token string, radix int) (Value, bool) {
	// The check keeps out "inf" and "nan", and spares every symbol a failed parse.
	if radix == 10 {
		digits := strings.TrimLeft(token, "+-.")
		if digits == "" || digits[0] < '0' || digits[0] > '9' || strings.ContainsAny(digits, "_xX") {
			return nil, false
		}
	}
	if n, err := strconv.ParseInt(token, radix, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(token, 64)
	return f, err == nil && radix == 10
}
