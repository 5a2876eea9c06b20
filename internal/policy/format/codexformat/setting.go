package codexformat

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

const bareKeyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// A setting is a value that knows its key and its file, so it can be cited after layers and
// profiles have been merged. A nil setting is one that is absent.
type setting struct {
	parent *setting
	// name is the last part of the key. An item of a list has none.
	name    string
	pos     diag.Position
	kind    document.Kind
	text    string
	items   []*setting
	members map[string]*setting
}

func newSetting(parent *setting, name string, pos diag.Position, n *document.Node) *setting {
	s := &setting{parent: parent, name: name, pos: pos, kind: n.Kind, text: n.Text, members: map[string]*setting{}}
	in := func(at document.Position) diag.Position {
		return diag.Position{File: pos.File, Line: int(at.Line), Column: int(at.Column)}
	}
	for _, item := range n.Items {
		s.items = append(s.items, newSetting(s, "", in(item.Position), item))
	}
	for _, e := range n.Entries {
		s.members[e.Key] = newSetting(s, e.Key, in(e.Position), e.Value)
	}
	return s
}

// merge lays one setting over another. Tables are joined key by key, and anything else is replaced.
func merge(under, over *setting) *setting {
	if over == nil {
		return under
	}
	if !under.isTable() || !over.isTable() {
		return over
	}
	both := *over
	both.members = maps.Clone(under.members)
	for name, member := range over.members {
		both.members[name] = merge(under.members[name], member)
	}
	return &both
}

func (s *setting) get(names ...string) *setting {
	for _, name := range names {
		if s != nil {
			s = s.members[name]
		}
	}
	return s
}

func (s *setting) isTable() bool { return s != nil && s.kind == document.Mapping }

func (s *setting) is(text string) bool { return s != nil && s.text == text }

func (s *setting) isTrue() bool { return s.is("true") }

// children returns the items of a list, or the members of a table by name.
func (s *setting) children() []*setting {
	if s == nil {
		return nil
	}
	children := slices.Clone(s.items)
	for _, name := range slices.Sorted(maps.Keys(s.members)) {
		children = append(children, s.members[name])
	}
	return children
}

// dotted returns the key as TOML writes it.
func (s *setting) dotted() string {
	name := s.name
	switch {
	case s.parent == nil:
		return "the file"
	case s.parent.kind == document.List:
		return s.parent.dotted()
	case name == "" || len(name) > 200 || strings.Trim(name, bareKeyCharacters) != "":
		name = diag.Quote(name)
	}
	if s.parent.parent == nil {
		return name
	}
	return s.parent.dotted() + "." + name
}

// key cites the setting, with its value if that is a scalar.
func (s *setting) key() agent.Key {
	text := s.dotted()
	switch {
	case s.kind == document.List || s.kind == document.Mapping:
	case s.parent.kind == document.List:
		text += " = [" + diag.Quote(s.text) + "]"
	case s.kind == document.String:
		text += " = " + diag.Quote(s.text)
	default:
		text += " = " + s.text
	}
	return agent.Key{Pos: s.pos, Text: text}
}

// digestKey cites a setting that may hold a secret. Its text changes with the value, and does not show it.
func (s *setting) digestKey() agent.Key {
	digest := sha256.New()
	s.writeTo(digest)
	return agent.Key{Pos: s.pos, Text: fmt.Sprintf("%s (digest %x)", s.dotted(), digest.Sum(nil)[:12])}
}

func (s *setting) writeTo(w io.Writer) {
	fmt.Fprint(w, strconv.Quote(s.name), strconv.Quote(s.text), "{")
	for _, child := range s.children() {
		child.writeTo(w)
	}
	fmt.Fprint(w, "}")
}
