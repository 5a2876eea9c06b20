package srtformat

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
)

// A shape is what a tool accepts for a value. A nil shape accepts anything.
type shape struct {
	kind document.Kind
	// fields are a mapping's keys. Others are dropped, unless it is strict.
	fields   fields
	required []string
	strict   bool
	// item is the shape of a list's items, or of the values of a mapping that has no fields.
	item *shape
	// fault, if set, says what else is wrong with a value, or returns "".
	fault func(value) string
	// other is the shape for a value of another kind.
	other *shape
}

type fields map[string]*shape

func boolean() *shape           { return &shape{kind: document.Boolean} }
func anyText() *shape           { return &shape{kind: document.String} }
func listOf(item *shape) *shape { return &shape{kind: document.List, item: item} }
func mapOf(item *shape) *shape  { return &shape{kind: document.Mapping, item: item} }

func object(keys fields, required ...string) *shape {
	return &shape{kind: document.Mapping, fields: keys, required: required}
}

func strictObject(keys fields, required ...string) *shape {
	return &shape{kind: document.Mapping, fields: keys, required: required, strict: true}
}

// textThat accepts the strings that pass a test. Any other "must be" what is wanted.
func textThat(want string, passes func(string) bool) *shape {
	return anyText().where(want, func(v value) bool { return passes(v.Text) })
}

func someText() *shape {
	return textThat("more than an empty string", func(s string) bool { return s != "" })
}

func oneOf(words ...string) *shape {
	return textThat(`"`+strings.Join(words, `" or "`)+`"`, func(s string) bool { return slices.Contains(words, s) })
}

func wholeNumber(least, most int) *shape {
	return (&shape{kind: document.Number}).where(fmt.Sprintf("a whole number from %d to %d", least, most), func(v value) bool {
		n := v.number()
		return n == float64(int(n)) && least <= int(n) && int(n) <= most
	})
}

func (v value) number() float64 {
	n, _ := strconv.ParseFloat(v.Text, 64) // One that is too large is infinite, and so in no range.
	return n
}

func nonEmptyListOf(item *shape) *shape {
	return listOf(item).where("a list of one or more", func(v value) bool { return len(v.Items) > 0 })
}

func (s shape) where(want string, passes func(value) bool) *shape {
	s.fault = func(v value) string {
		if passes(v) {
			return ""
		}
		return fmt.Sprintf("must be %s, but is %s", want, v.brief())
	}
	return &s
}

func (s shape) or(other *shape) *shape {
	s.other = other
	return &s
}

func (v value) brief() string {
	switch v.Kind {
	case document.String:
		return diag.Quote(v.Text)
	case document.List, document.Mapping:
		return v.Kind.String()
	}
	return v.Text
}

// A stray is a key that its tool does not know.
type stray struct {
	value
	name     string
	siblings []string
}

// A review is what was found in checking a file against a shape.
type review struct {
	// faults are in the order found. Each message goes on from the name of the key.
	faults []fault
	strays []stray
}

type fault struct {
	value
	message string
}

func (r *review) refuse(v value, format string, args ...any) {
	r.faults = append(r.faults, fault{v, fmt.Sprintf(format, args...)})
}

func (r *review) check(v value, s *shape) {
	if s == nil {
		return
	}
	var kinds []string
	for ; s != nil && s.kind != v.Kind; s = s.other {
		kinds = append(kinds, s.kind.String())
	}
	if s == nil {
		r.refuse(v, "must be %s, but is %s", strings.Join(kinds, " or "), v.brief())
		return
	}
	for _, item := range v.items() {
		r.check(item, s.item)
	}
	r.checkMembers(v, s)
	if s.fault != nil {
		if message := s.fault(v); message != "" {
			r.refuse(v, "%s", message)
		}
	}
}

func (r *review) checkMembers(v value, s *shape) {
	for _, key := range s.required {
		if missing := v.get(key); !missing.isSet() {
			r.refuse(value{v.Node, v.file, missing.path}, "is required")
		}
	}
	for key, member := range v.members {
		switch inner, known := s.fields[key]; {
		case s.fields == nil:
			r.check(member, s.item)
		case known:
			r.check(member, inner)
		case s.strict:
			r.refuse(member, "is not a key that it knows")
		default:
			r.strays = append(r.strays, stray{member, key, slices.Sorted(maps.Keys(s.fields))})
		}
	}
}

// find returns the shortest key from here that ends in a name, or "".
func (s *shape) find(name string) (found string) {
	if s == nil {
		return ""
	}
	if _, has := s.fields[name]; has {
		return name
	}
	for _, key := range slices.Sorted(maps.Keys(s.fields)) {
		if below := s.fields[key].find(name); below != "" && found == "" {
			found = key + "." + below
		}
	}
	return found
}
