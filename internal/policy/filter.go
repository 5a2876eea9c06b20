package policy

import "github.com/sandwitness/sandwitness/internal/policy/hosts"

// A Filter narrows a rule to some subjects. The types in this file, Scope, Finding and *Regex
// are all the filters there are, so other packages can walk one with a type switch.
type Filter interface{ isFilter() }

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

// Host is the whole filter of an entry in a host list. See [HostRule].
type Host struct{ Pattern hosts.Pattern }

// Elsewhere matches all that a host list decides or, with Internal, the part of it that goes to
// an address that is not on the internet. Only the rules that a list implies have it.
type Elsewhere struct{ Internal bool }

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

// Own tests Subject.Own, which only Linux's broker sets. SBPL spells it as an extension,
// which is how Seatbelt marks the pseudo-terminals that a sandbox has made.
type Own struct {
	// TerminalsOnly leaves out all but pseudo-terminals.
	TerminalsOnly bool
}

// Extension returns the name that SBPL's extension filter gives f.
func (f Own) Extension() string {
	if f.TerminalsOnly {
		return "com.apple.sandbox.pty"
	}
	return "sandwitness.own"
}

// Fixed is a filter settled when the policy was compiled, such as an entitlement.
type Fixed struct {
	Value bool
	Text  string
	// Meaning is nil if the filter is settled for every process.
	Meaning *Meaning
}

// Opaque is a filter that the model cannot evaluate, for the reason in Why.
type Opaque struct {
	Text, Why string
	// Meaning is nil if Text says all that is known.
	Meaning *Meaning
}

func (Text) isFilter()       {}
func (*Regex) isFilter()     {}
func (All) isFilter()        {}
func (Any) isFilter()        {}
func (Not) isFilter()        {}
func (Address) isFilter()    {}
func (Host) isFilter()       {}
func (Elsewhere) isFilter()  {}
func (UnixSocket) isFilter() {}
func (VnodeIs) isFilter()    {}
func (Target) isFilter()     {}
func (SocketIs) isFilter()   {}
func (Scope) isFilter()      {}
func (Own) isFilter()        {}
func (Fixed) isFilter()      {}
func (Opaque) isFilter()     {}
