package scaffold_test

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// The edits are made to a profile's text, at every place where they fit. They know nothing
// of the model or of how steps are chosen: diff says which of them widen the profile.

// An edit replaces one form of a profile.
type edit struct {
	kind        string
	at          form
	replacement string
}

func (e edit) apply(text string) string {
	return text[:e.at.start] + e.replacement + text[e.at.start+len(e.at.text):]
}

// A form is an atom, or a list with its parts.
type form struct {
	text  string
	start int
	parts []form
}

func (f form) head() string {
	if len(f.parts) == 0 {
		return ""
	}
	return f.parts[0].text
}

// formsIn reads text, which is at offset start of its profile.
func formsIn(text string, start int) (forms []form) {
	at := 0
	for _, expr := range syntax.Forms(text) {
		at += strings.Index(text[at:], string(expr))
		f := form{text: string(expr), start: start + at}
		at += len(expr)
		if strings.HasPrefix(f.text, "(") {
			f.parts = formsIn(f.text[1:len(f.text)-1], f.start+1)
		}
		if !strings.HasPrefix(f.text, ";") {
			forms = append(forms, f)
		}
	}
	return forms
}

type editor struct{ edits []edit }

func editsOf(text string) []edit {
	var e editor
	for _, f := range formsIn(text, 0) {
		e.visit(f)
	}
	return e.edits
}

func (e *editor) replace(kind string, at form, replacement string) {
	if replacement != at.text {
		e.edits = append(e.edits, edit{kind, at, replacement})
	}
}

func (e *editor) visit(f form) {
	switch head := f.head(); {
	case head == "":
	case head == "deny":
		e.deny(f)
	case head == "allow":
		e.allow(f)
	case head == "require-all":
		for _, member := range f.parts[1:] {
			if member.head() != "require-not" {
				e.replace("remove a member of require-all", member, "")
			}
		}
	case head == "require-not":
		e.replace("remove a require-not", f, "")
	case head == "local" || head == "remote":
		e.address(f)
	case strings.HasSuffix(head, "regex"):
		e.anchors(f)
	case head == "path":
		e.replace("literal to subpath", f.parts[0], "subpath")
		e.parents(f)
	case strings.HasSuffix(head, "literal"):
		e.replace("literal to subpath", f.parts[0], strings.TrimSuffix(head, "literal")+"subpath")
		e.parents(f)
	case strings.HasSuffix(head, "subpath"), strings.HasSuffix(head, "prefix"):
		e.parents(f)
	}
	for _, part := range f.parts {
		e.visit(part)
	}
}

func (e *editor) deny(rule form) {
	e.replace("delete a deny", rule, "#t")
	if len(rule.parts) > 1 && rule.parts[1].text == "default" {
		e.replace("deny default to allow default", rule, "(allow default)")
	}
}

func (e *editor) allow(rule form) {
	var unfiltered []string
	for _, part := range rule.parts {
		if op, ok := sbpl.Operation(part.text); ok {
			// The nearest wildcard may be two steps up, as it is from network-bind.
			for model := sbpl.Model(nil, ""); ok; {
				if op, ok = model.Parent(op); strings.HasSuffix(string(op), "*") {
					e.replace("an operation to its wildcard", part, string(op))
					break
				}
			}
		}
		if part.head() == "" || part.head() == "with" {
			unfiltered = append(unfiltered, part.text)
		}
	}
	if len(unfiltered) < len(rule.parts) {
		e.replace("drop a filter", rule, "("+strings.Join(unfiltered, " ")+")")
	}
}

var hostAndPort = regexp.MustCompile(`^"(.*):(.*)"$`)

func (e *editor) address(filter form) {
	for _, part := range filter.parts {
		e.replace("host or port to *", part, hostAndPort.ReplaceAllString(part.text, `"*:$2"`))
		e.replace("host or port to *", part, hostAndPort.ReplaceAllString(part.text, `"$1:*"`))
	}
}

// strings returns the string literals anywhere in a form, but for the names of parameters.
func (f form) strings() (found []form) {
	if f.head() == "param" {
		return nil
	}
	if strings.HasSuffix(f.text, `"`) {
		return []form{f}
	}
	for _, part := range f.parts {
		found = append(found, part.strings()...)
	}
	return found
}

func (e *editor) anchors(filter form) {
	for _, pattern := range filter.strings() {
		for i, c := range []byte(pattern.text) {
			if (c == '^' || c == '$') && !slices.Contains([]byte(`[\`), pattern.text[i-1]) {
				e.replace("remove a regex's anchor", pattern, pattern.text[:i]+pattern.text[i+1:])
			}
		}
	}
}

func (e *editor) parents(filter form) {
	for _, name := range filter.strings() {
		if text := strings.Trim(name.text, `"`); strings.HasPrefix(text, "/") {
			e.replace("a path to its parent", name, `"`+path.Dir(path.Clean(text))+`"`)
		}
	}
}
