package policy

import (
	"fmt"
	"strconv"
	"strings"
)

// A Filter narrows a rule to some subjects. The types in this file and *Regex
// are all the filters there are, so other packages can walk one with a type switch.
type Filter interface {
	// String writes the filter much as SBPL does.
	String() string
	isFilter()
}

// PathKey is the key of a Text or Regex that tests Subject.Path. Any other key
// is a Subject.NameKind.
const PathKey = "path"

// Match is how a Text compares.
type Match uint8

// The ways to compare.
const (
	Literal Match = iota // the whole text
	Prefix               // its start, not cut at a slash
	Subpath              // the path itself or anything below it
)

// Text compares a path or a name with Value, which is taken as written.
type Text struct {
	Key   string
	Match Match
	Value string
}

// All matches when each of its filters does.
type All []Filter

// Any matches when one of its filters does.
type Any []Filter

// Not matches when its filter does not.
type Not struct{ Filter Filter }

// Address tests one end of an internet socket.
type Address struct {
	Remote bool
	// Protocol is "ip", "tcp" or "udp".
	Protocol string
	// Family is 4 or 6, or 0 for both.
	Family int
	// Localhost is false for any host.
	Localhost bool
	// Port is -1 for any port.
	Port int
}

// UnixSocket matches a unix socket, by its path unless Path is nil. An operation
// on one has a single path, so Remote only records how the filter was written.
type UnixSocket struct {
	Remote bool
	Path   Filter
}

// VnodeIs tests the type of a file.
type VnodeIs struct{ Vnode Vnode }

// Target tests how another process stands to the caller. Name is "self",
// "children", "pgrp", "same-sandbox" or "others".
type Target struct{ Name string }

// SocketIs tests the arguments of socket(2). An empty string, or a Protocol of
// -1, matches any.
type SocketIs struct {
	Domain, Type string
	Protocol     int
}

// Fixed is a filter settled when the policy was compiled, such as an entitlement.
type Fixed struct {
	Value bool
	Text  string
}

// Opaque is a filter that the model cannot evaluate, for the reason in Why.
type Opaque struct{ Text, Why string }

func (Text) isFilter()       {}
func (*Regex) isFilter()     {}
func (All) isFilter()        {}
func (Any) isFilter()        {}
func (Not) isFilter()        {}
func (Address) isFilter()    {}
func (UnixSocket) isFilter() {}
func (VnodeIs) isFilter()    {}
func (Target) isFilter()     {}
func (SocketIs) isFilter()   {}
func (Fixed) isFilter()      {}
func (Opaque) isFilter()     {}

func (f Text) String() string {
	name := [...]string{Literal: "literal", Prefix: "prefix", Subpath: "subpath"}[f.Match]
	switch {
	case f.Key == PathKey:
	case f.Match == Literal:
		name = f.Key
	default:
		name = f.Key + "-" + name
	}
	return fmt.Sprintf("(%s %q)", name, f.Value)
}

func (f All) String() string     { return form("require-all", f...) }
func (f Any) String() string     { return form("require-any", f...) }
func (f Not) String() string     { return form("require-not", f.Filter) }
func (f VnodeIs) String() string { return "(vnode-type " + f.Vnode.String() + ")" }
func (f Target) String() string  { return "(target " + f.Name + ")" }
func (f Fixed) String() string   { return f.Text }
func (f Opaque) String() string  { return f.Text }

func (f Address) String() string {
	protocol, host, port := f.Protocol, "*", "*"
	if f.Family != 0 {
		protocol += strconv.Itoa(f.Family)
	}
	if f.Localhost {
		host = "localhost"
	}
	if f.Port >= 0 {
		port = strconv.Itoa(f.Port)
	}
	return fmt.Sprintf(`(%s %s "%s:%s")`, end(f.Remote), protocol, host, port)
}

func (f UnixSocket) String() string {
	head := end(f.Remote) + " unix-socket"
	if f.Path == nil {
		return form(head)
	}
	return form(head, f.Path)
}

func (f SocketIs) String() string {
	var parts []string
	if f.Domain != "" {
		parts = append(parts, "(socket-domain "+f.Domain+")")
	}
	if f.Type != "" {
		parts = append(parts, "(socket-type "+f.Type+")")
	}
	if f.Protocol >= 0 {
		parts = append(parts, fmt.Sprintf("(socket-protocol %d)", f.Protocol))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(require-all " + strings.Join(parts, " ") + ")"
}

// String returns the name that SBPL's vnode-type filter uses.
func (v Vnode) String() string {
	names := [...]string{
		0: "UNKNOWN", RegularFile: "REGULAR-FILE", Directory: "DIRECTORY", Symlink: "SYMLINK",
		BlockDevice: "BLOCK-DEVICE", CharacterDevice: "CHARACTER-DEVICE", SocketFile: "SOCKET",
		FIFO: "FIFO", TTY: "TTY",
	}
	if int(v) >= len(names) {
		return names[0]
	}
	return names[v]
}

func end(remote bool) string {
	if remote {
		return "remote"
	}
	return "local"
}

func form(head string, filters ...Filter) string {
	words := []string{head}
	for _, filter := range filters {
		words = append(words, filter.String())
	}
	return "(" + strings.Join(words, " ") + ")"
}
