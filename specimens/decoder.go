package specimens

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/spelling"
)

// decoder reads nodes as the schema's types. It keeps the first fault and
// yields zero values for what is wrong, so its callers need not check each step.
// Parameters called "what" name the value in messages.
type decoder struct {
	name  string
	dir   string
	fault *Error
}

func (d *decoder) report(fault *Error) {
	if d.fault == nil {
		d.fault = fault
	}
}

func (d *decoder) fail(at position, message, hint string) {
	d.report(at.fault(message, hint))
}

func (d *decoder) mismatch(n *node, what, want, hint string) {
	d.fail(n.position, fmt.Sprintf("%s must be %s, but is %s", what, want, n.kind), hint)
}

// mapping returns the entries of a mapping whose keys the user chooses.
func (d *decoder) mapping(n *node, what string) []entry {
	if n.unset() || d.fault != nil {
		return nil
	}
	if n.kind != mappingNode {
		d.mismatch(n, what, "a mapping", "write it as KEY: VALUE pairs, with a space after each colon")
	}
	return n.entries
}

// object checks that n, if it is set, is a mapping with no keys but those known.
func (d *decoder) object(n *node, what string, known ...string) {
	if !n.unset() && n.kind != mappingNode {
		d.mismatch(n, what, "a mapping", "its keys are "+strings.Join(known, ", "))
	}
	for _, e := range d.mapping(n, what) {
		if !slices.Contains(known, e.key) {
			d.unknownKey(e, what, known)
			return
		}
	}
}

func (d *decoder) unknownKey(e entry, what string, known []string) {
	d.fail(e.position, fmt.Sprintf("unknown key %s in %s", quote(e.key), what), suggest(e.key, known))
}

func suggest(word string, known []string) string {
	if nearest := spelling.Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}

func (d *decoder) list(n *node, what string) []*node {
	if n.unset() || d.fault != nil {
		return nil
	}
	if n.kind != listNode {
		d.mismatch(n, what, "a list", `put it in [ ], or start each item with "- "`)
	}
	return n.items
}

// text returns a scalar as it was spelled. Null is a fault.
func (d *decoder) text(n *node, what string) string {
	switch n.kind {
	case nullNode:
		d.mismatch(n, what, "text", `give it a value, or "" for the empty string; ~ and null need quotes to be text`)
	case listNode, mappingNode:
		d.mismatch(n, what, "text", `put quotes around text that starts with { or [, or holds ": "`)
	}
	return n.text
}

// optional returns the text under key, or "" when it is absent or null.
func (d *decoder) optional(object *node, key string) string {
	if n := object.get(key); !n.unset() {
		return d.text(n, key)
	}
	return ""
}

// required returns the text under key, which must not be empty.
func (d *decoder) required(object *node, what, key, example string) string {
	text := d.optional(object, key)
	if text == "" {
		d.fail(object.position, fmt.Sprintf("%s has no %s", what, key), fmt.Sprintf("add one, such as %s: %s", key, example))
	}
	return text
}

func (d *decoder) texts(n *node, what string) []string {
	var texts []string
	for _, item := range d.list(n, what) {
		texts = append(texts, d.text(item, "an item of "+what))
	}
	return texts
}

// number returns the whole number under key, and whether there is one.
func (d *decoder) number(object *node, key string, largest uint64) (uint64, bool) {
	n := object.get(key)
	if n.unset() {
		return 0, false
	}
	value, err := strconv.ParseUint(n.text, 10, 64)
	if err != nil || value > largest {
		d.fail(n.position, fmt.Sprintf("%s must be a whole number from 0 to %d", key, largest), "write it in decimal digits, with no unit")
		return 0, false
	}
	return value, true
}

// oneOf returns a scalar that must be among the known words.
func (d *decoder) oneOf(n *node, what string, known ...string) string {
	word := d.text(n, what)
	if !slices.Contains(known, word) {
		d.fail(n.position, fmt.Sprintf("unknown %s %s", what, quote(word)), suggest(word, known))
	}
	return word
}

// version checks the version under key, which defaults to the only one.
func (d *decoder) version(object *node, key string) {
	if version := d.optional(object, key); version != "" && version != "1" && version != "1.0" {
		d.fail(object.get(key).position, fmt.Sprintf("%s %s is not supported", key, quote(version)),
			"this release reads version 1; a later version needs a later Sandwitness")
	}
}
