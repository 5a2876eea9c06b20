package syntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// Rule writes an allow or a deny. The rest are any further operations, and then
// filters of which one must match.
func Rule(verdict policy.Verdict, operation policy.Operation, rest ...Expr) Expr {
	return Form(Expr(verdict.String()), slices.Concat([]Expr{Symbol(string(operation))}, rest)...)
}

// RuleFor writes the narrowest rule that gives a verdict on one subject.
func RuleFor(verdict policy.Verdict, operation policy.Operation, subject *policy.Subject) Expr {
	return Rule(verdict, operation, Filter(subject.Filter()))
}

// Filter writes a filter that decides as f does, or nothing if f is nil.
func Filter(f policy.Filter) Expr { return Printer{}.Filter(f) }

// A Printer writes filters with some of their parts changed.
type Printer struct {
	// Path, if set, writes the argument of a literal, prefix or subpath.
	Path func(policy.Text) Expr
	// Pattern, if set, writes the arguments of a regex on paths.
	Pattern func(pattern string) []Expr
	// KeepFixed writes a test of an entitlement or an extension as the profile did,
	// for a Mac to make afresh. Otherwise the result that the model found is written.
	KeepFixed bool
}

// No fresh process holds an extension, so these are SBPL's false and true.
const (
	never  Expr = `(extension "none")`
	always Expr = `(require-not ` + never + `)`
)

// unwritable is a filter that no system knows: macOS refuses it, and the model
// cannot evaluate it.
const unwritable Expr = "(unwritable-filter)"

// Filter writes f, or nothing if f is nil.
func (p Printer) Filter(f policy.Filter) Expr {
	switch f := f.(type) {
	case nil:
		return ""
	case policy.Text:
		return p.text(f)
	case *policy.Regex:
		return p.regex(f)
	case policy.All:
		return p.combine("require-all", f, always)
	case policy.Any:
		return p.combine("require-any", f, never)
	case policy.Not:
		return Form("require-not", p.Filter(f.Filter))
	case policy.Address:
		return address(f)
	case policy.UnixSocket:
		return Form(end(f.Remote), "unix-socket", p.Filter(f.Path))
	case policy.SocketIs:
		return socket(f)
	case policy.VnodeIs:
		return Form("vnode-type", Symbol(f.Vnode.String()))
	case policy.Target:
		return Form("target", Symbol(f.Name))
	case policy.Scope:
		return Form("extension", String(string(f)))
	case policy.Own:
		return Form("extension", String(f.Extension()))
	case policy.Finding:
		return Form("extension", String(string(f)))
	case policy.Fixed:
		return p.fixed(f)
	case policy.Opaque:
		return asWritten(f.Text)
	}
	return unwritable
}

func (p Printer) combine(head Expr, filters []policy.Filter, ifEmpty Expr) Expr {
	if len(filters) == 0 {
		return ifEmpty
	}
	parts := make([]Expr, len(filters))
	for i, f := range filters {
		parts[i] = p.Filter(f)
	}
	return Form(head, parts...)
}

func (p Printer) text(f policy.Text) Expr {
	match := [...]Expr{policy.Literal: "literal", policy.Prefix: "prefix", policy.Subpath: "subpath"}[f.Match]
	switch {
	case f.Key == policy.PathKey && p.Path != nil:
		return Form(match, p.Path(f))
	case f.Key == policy.PathKey:
		return Form(match, String(f.Value))
	case f.Match == policy.Literal:
		return Form(Symbol(f.Key), String(f.Value))
	}
	return Form(Symbol(f.Key)+"-"+match, String(f.Value))
}

func (p Printer) regex(f *policy.Regex) Expr {
	switch {
	case f.Key != policy.PathKey:
		return Form(Symbol(f.Key)+"-regex", Pattern(f.Pattern))
	case p.Pattern != nil:
		return Form("regex", p.Pattern(f.Pattern)...)
	}
	return Form("regex", Pattern(f.Pattern))
}

func (p Printer) fixed(f policy.Fixed) Expr {
	switch {
	case p.KeepFixed:
		return asWritten(f.Text)
	case f.Value:
		return always
	}
	return never
}

// asWritten repeats the text of a filter that the model keeps in no other way.
func asWritten(text string) Expr {
	switch {
	case text == "" || strings.HasSuffix(text, "..."):
		// It was cut short, and an open quote would turn the next string into code.
		return unwritable
	case !strings.HasPrefix(text, "("):
		// A bare name might be read as one more operation, and leave its rule unfiltered.
		return Form("require-any", Symbol(text))
	}
	return Expr(text)
}

func address(f policy.Address) Expr {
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
	return Form(end(f.Remote), Symbol(protocol), String(host+":"+port))
}

func end(remote bool) Expr {
	if remote {
		return "remote"
	}
	return "local"
}

func socket(f policy.SocketIs) Expr {
	var parts []Expr
	if f.Domain != "" {
		parts = append(parts, Form("socket-domain", Symbol(f.Domain)))
	}
	if f.Type != "" {
		parts = append(parts, Form("socket-type", Symbol(f.Type)))
	}
	if f.Protocol >= 0 {
		parts = append(parts, Expr(fmt.Sprintf("(socket-protocol %d)", f.Protocol)))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return Form("require-all", parts...)
}
