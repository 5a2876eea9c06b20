package scheme

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Form is a top-level expression.
type Form struct {
	Value Value
	Span  Span
}

type reader struct {
	in     *Interp
	source *Source
	text   string
	offset int
	depth  int
	// formStart is where the current top-level form opens. suspect is the first
	// list inside it to open in column 1, and runaway the first string to cross a
	// line: the likely places of a mistake that only shows at the end of the file.
	formStart, suspect, runaway int
}

// Read parses a whole source. It must be called within [Interp.Try].
func (in *Interp) Read(source *Source) []Form {
	r := reader{in: in, source: source, text: source.Text}
	var forms []Form
	for r.skip(); r.offset < len(r.text); r.skip() {
		r.formStart, r.suspect = r.offset, 0
		value := r.datum()
		in.Allocate(pairSize)
		forms = append(forms, Form{value, r.span(r.formStart)})
	}
	return forms
}

// ReadDatum parses the first expression of a text that is in no file, and returns the rest.
// Whatever comes of the expression is cited at the form that evaluates it.
func (in *Interp) ReadDatum(text string) (datum Value, rest string) {
	r := reader{in: in, text: text}
	site := in.site
	datum = endOfFile{}
	failure := in.Try(func() {
		if r.skip(); r.offset < len(text) {
			datum = r.datum()
		}
	})
	in.site = site
	if failure != nil {
		in.Step(len(text) / 4)
		failure.Span, failure.Message = site, "in the string that is read: "+failure.Message
		panic(failure)
	}
	in.Step(r.offset / 4)
	return datum, text[r.offset:]
}

func (r *reader) span(start int) Span {
	if r.source == nil {
		return Span{}
	}
	return Span{r.source, int32(start), int32(r.offset)}
}

func (r *reader) at(prefix string) bool { return strings.HasPrefix(r.text[r.offset:], prefix) }

func (r *reader) fail(offset int, message, hint string) {
	panic(&Error{Span: r.span(offset), Message: message, Hint: hint})
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func isDelimiter(c byte) bool { return isSpace(c) || c == '(' || c == ')' || c == '"' || c == ';' }

// skipBlank passes white space and line comments.
func (r *reader) skipBlank() {
	for r.offset < len(r.text) {
		switch c := r.text[r.offset]; {
		case isSpace(c):
			r.offset++
		case c == ';' || c == '#' && r.at("#!"):
			comment, _, _ := strings.Cut(r.text[r.offset:], "\n")
			r.offset += len(comment)
		default:
			return
		}
	}
}

// skip passes block comments too.
func (r *reader) skip() {
	for r.skipBlank(); r.at("#|"); r.skipBlank() {
		comment, _, closed := strings.Cut(r.text[r.offset+2:], "|#")
		if !closed {
			r.fail(r.offset, "unterminated comment", "end it with |#")
		}
		r.offset += len(comment) + 4
	}
}

func (r *reader) datum() Value {
	start := r.offset
	r.in.site = r.span(start)
	switch r.text[start] {
	case '(':
		return r.list()
	case ')':
		r.fail(start, "unbalanced parentheses: this ) closes nothing", "remove it, or look for a form above that closes too early")
	case '"':
		return r.quotedString()
	case '\'':
		return r.abbreviation("'", "quote")
	case '`':
		return r.abbreviation("`", "quasiquote")
	case ',':
		if r.at(",@") {
			return r.abbreviation(",@", "unquote-splicing")
		}
		return r.abbreviation(",", "unquote")
	case '#':
		return r.sharp()
	}
	token := r.token()
	if number, ok := parseNumber(token, 10); ok {
		return number
	}
	r.checkName(start, token)
	return r.in.intern(token)
}

func (r *reader) token() string {
	start := r.offset
	for r.offset < len(r.text) && !isDelimiter(r.text[r.offset]) {
		r.offset++
	}
	return r.text[start:r.offset]
}

// checkName catches what word processors and web pages do to pasted code.
func (r *reader) checkName(start int, name string) {
	for i, c := range name {
		switch {
		case ' ' < c && c < unicode.MaxASCII:
		case strings.ContainsRune("“”„‟‘’«»＂", c):
			r.fail(start+i, fmt.Sprintf("smart quote %c (%U) where a plain quote belongs", c, c), `replace each curly quote with "`)
		case c == utf8.RuneError:
			r.fail(start+i, "the text is not valid UTF-8", "save the file as UTF-8")
		case !unicode.IsPrint(c):
			r.fail(start+i, fmt.Sprintf("invisible character %U", c), "replace it with a plain space, and save the file as UTF-8 text")
		}
	}
}

func (r *reader) nest() {
	r.depth++
	if r.depth > MaxNesting {
		message := fmt.Sprintf("nesting exceeds the limit of %d levels", MaxNesting)
		panic(&Error{Span: r.span(r.offset), Message: message, Hint: "look for missing closing parentheses", Limit: true})
	}
}

func (r *reader) abbreviation(mark, name string) Value {
	start := r.offset
	r.nest()
	r.offset += len(mark)
	r.skip()
	if r.offset == len(r.text) || r.at(")") {
		r.fail(start, "nothing follows "+mark, "remove it")
	}
	form := r.in.cons(r.in.intern(name), r.in.cons(r.datum(), Null{}))
	form.span = r.span(start)
	r.depth--
	return form
}

func (r *reader) list() Value {
	start := r.offset
	if r.depth > 0 && r.suspect == 0 && r.text[start-1] == '\n' {
		r.suspect = start
	}
	r.nest()
	r.offset++
	head := Pair{Cdr: Null{}}
	last := &head
	for r.more() {
		element := r.offset
		if r.at(".") && (element+1 == len(r.text) || isDelimiter(r.text[element+1])) {
			r.offset++
			if last == &head || !r.more() {
				r.fail(element, "misplaced dot", "a dot goes before the last element of a list")
			}
			last.Cdr = r.datum()
			if r.more() {
				r.fail(element, "more than one element after a dot", "a dot goes before the last element of a list")
			}
			break
		}
		cell := r.in.cons(r.datum(), Null{})
		cell.span = r.span(element)
		last.Cdr = cell
		last = cell
	}
	r.offset++
	r.depth--
	if first, ok := head.Cdr.(*Pair); ok {
		first.span = r.span(start)
	}
	return head.Cdr
}

// more reports whether the open list has another element.
func (r *reader) more() bool {
	r.skip()
	if r.offset == len(r.text) {
		hint := fmt.Sprintf("add %d more )", r.depth)
		if r.suspect > 0 && r.source != nil {
			line, _ := r.span(r.suspect).Position()
			hint += fmt.Sprintf(", probably before line %d", line)
		}
		r.fail(r.formStart, "unbalanced parentheses: this ( is never closed", hint)
	}
	return r.text[r.offset] != ')'
}
