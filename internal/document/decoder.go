package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// A Decoder reads nodes as the types of a schema. It keeps the first error and gives
// zero values for whatever is wrong, so its callers need not check after each call.
// Parameters called "what" name the value in messages.
type Decoder struct {
	// Name is what messages call the document.
	Name string
	// Dir is the directory that paths in the document are relative to.
	Dir string
	// Files is where those paths lead. It is the disk unless the reader sets it.
	Files host.Files
	fault *diag.Diagnostic
	// data is the document, and unfolded what [Decoder.Unfolded] has made of it.
	data     []byte
	unfolded map[Position]string
}

// Decode parses data and gives its root to read. Any error is a [*diag.Diagnostic].
func Decode[T any](name string, data []byte, dir string, read func(*Decoder, *Node) T) (T, error) {
	var result, none T
	d := &Decoder{Name: name, Dir: dir, Files: host.Disk{}, data: data}
	root, fault := parse(name, data)
	d.Report(fault)
	if !d.Failed() {
		result = read(d, root)
	}
	if d.Failed() {
		d.fault.Pos.File = cmp.Or(d.fault.Pos.File, name)
		return none, d.fault
	}
	return result, nil
}

// Failed reports whether there has been an error.
func (d *Decoder) Failed() bool { return d.fault != nil }

// Report records an error, unless there is an earlier one.
func (d *Decoder) Report(fault *diag.Diagnostic) {
	if d.fault == nil {
		d.fault = fault
	}
}

// Fail reports an error at a position.
func (d *Decoder) Fail(at Position, message, hint string) {
	d.Report(at.Fault(message, hint))
}

// Mismatch reports that n is of the wrong kind.
func (d *Decoder) Mismatch(n *Node, what, want, hint string) {
	d.Fail(n.Position, fmt.Sprintf("%s must be %s, but is %s", what, want, n.Kind), hint)
}

// Mapping returns the entries of a mapping whose keys the user chooses.
func (d *Decoder) Mapping(n *Node, what string) []Entry {
	if n.Unset() || d.Failed() {
		return nil
	}
	if n.Kind != Mapping {
		d.Mismatch(n, what, "a mapping", "write it as KEY: VALUE pairs, with a space after each colon")
	}
	return n.Entries
}

// Object checks that n, if it is set, is a mapping with no keys but those known.
func (d *Decoder) Object(n *Node, what string, known ...string) {
	if !n.Unset() && n.Kind != Mapping {
		d.Mismatch(n, what, "a mapping", "its keys are "+strings.Join(known, ", "))
	}
	for _, e := range d.Mapping(n, what) {
		if !slices.Contains(known, e.Key) {
			d.UnknownKey(e, what, known)
			return
		}
	}
}

// UnknownKey reports a key that is not among those known.
func (d *Decoder) UnknownKey(e Entry, what string, known []string) {
	d.Fail(e.Position, fmt.Sprintf("unknown key %s in %s", diag.Quote(e.Key), what), Suggest(e.Key, known))
}

// Suggest returns the hint for a word that is not among those known.
func Suggest(word string, known []string) string {
	if nearest := spelling.Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}

// List returns the items of a list, which may be absent or null.
func (d *Decoder) List(n *Node, what string) []*Node {
	if n.Unset() || d.Failed() {
		return nil
	}
	if n.Kind != List {
		d.Mismatch(n, what, "a list", `put it in [ ], or start each item with "- "`)
	}
	return n.Items
}

// Text returns a scalar as it was spelled. Null is a fault.
func (d *Decoder) Text(n *Node, what string) string {
	switch n.Kind {
	case Null:
		d.Mismatch(n, what, "text", `give it a value, or "" for the empty string; ~ and null need quotes to be text`)
	case List, Mapping:
		d.Mismatch(n, what, "text", `put quotes around text that starts with { or [, or holds ": "`)
	}
	return n.Text
}

// Optional returns the text under key, or "" when it is absent or null.
func (d *Decoder) Optional(object *Node, key string) string {
	if n := object.Get(key); !n.Unset() {
		return d.Text(n, key)
	}
	return ""
}

// Required returns the text under key, which must not be empty.
func (d *Decoder) Required(object *Node, what, key, example string) string {
	text := d.Optional(object, key)
	if text == "" {
		d.Fail(object.Position, fmt.Sprintf("%s has no %s", what, key), fmt.Sprintf("add one, such as %s: %s", key, example))
	}
	return text
}

// Texts returns the items of a list of scalars.
func (d *Decoder) Texts(n *Node, what string) []string {
	var texts []string
	for _, item := range d.List(n, what) {
		texts = append(texts, d.Text(item, "an item of "+what))
	}
	return texts
}

// Number returns the whole number under key, and whether there is one.
func (d *Decoder) Number(object *Node, key string, largest uint64) (uint64, bool) {
	n := object.Get(key)
	if n.Unset() {
		return 0, false
	}
	value, err := strconv.ParseUint(n.Text, 10, 64)
	if err != nil || value > largest {
		d.Fail(n.Position, fmt.Sprintf("%s must be a whole number from 0 to %d", key, largest), "write it in decimal digits, with no unit")
		return 0, false
	}
	return value, true
}

// OneOf returns a scalar that must be among the known words.
func (d *Decoder) OneOf(n *Node, what string, known ...string) string {
	word := d.Text(n, what)
	if !slices.Contains(known, word) {
		d.Fail(n.Position, fmt.Sprintf("unknown %s %s", what, diag.Quote(word)), Suggest(word, known))
	}
	return word
}

// Version checks the version under key, which defaults to the only one.
func (d *Decoder) Version(object *Node, key string) {
	if version := d.Optional(object, key); version != "" && version != "1" && version != "1.0" {
		d.Fail(object.Get(key).Position, fmt.Sprintf("%s %s is not supported", key, diag.Quote(version)),
			"this release reads version 1; a later version needs a later Sandwitness")
	}
}
