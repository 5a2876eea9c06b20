package sbpl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// An unknown is the value of an unbound name, or of a call to one. Each macOS
// adds names, so it is accepted with a warning where an operation, a filter, a
// modifier or a constant belongs. Anywhere else it is an error, and so is a slip
// for an operation or a filter that we know.
type unknown struct {
	name     string
	at       scheme.Span
	called   bool
	accepted bool
	// spelling is the name, or the call with the values of its arguments.
	spelling string
}

func (u *unknown) String() string { return u.name }

// Unbound implements [scheme.Host].
func (c *compiler) Unbound(name string, at scheme.Span, called bool) scheme.Value {
	c.in.Allocate(128)
	u := &unknown{name: fmt.Sprintf("%.100s", name), at: at, called: called, spelling: name}
	c.unknowns = append(c.unknowns, u)
	if !called {
		return u
	}
	return &scheme.Builtin{Name: name, Max: scheme.Many, Run: func(call scheme.Call) scheme.Value {
		for _, arg := range call.Args {
			// No filter takes an operation, so this call was meant to make a rule.
			if _, isOperation := arg.(policy.Operation); isOperation {
				panic(c.unbound(u))
			}
		}
		c.acceptAll(call.Args)
		u.spelling = c.spell(name, call.Args)
		return u
	}}
}

func (c *compiler) unbound(u *unknown) *scheme.Error {
	hint := "define it first, or give the file that defines it before this one"
	switch {
	case u.name == "define-syntax" || u.name == "syntax-rules":
		hint = "SBPL has define-macro instead"
	case strings.HasPrefix(u.name, "//") || strings.HasPrefix(u.name, "/*"):
		hint = "a comment starts with ;"
	case strings.HasPrefix(u.name, "/"):
		hint = "put a path in double quotes"
	case u.name == "{" || strings.HasSuffix(u.name, ":"):
		hint = "this looks like JSON or YAML, inside a policy that is SBPL; a specimen or a pledge policy needs a file of its own"
	case u.name == "load" || strings.Contains(u.name, "put-file") || strings.HasPrefix(u.name, "with-") && strings.Contains(u.name, "-file"):
		hint = "Sandwitness gives a profile no access to files; use import"
	case len(c.missing) == 0 && c.failure == nil:
		hint = suggest(u.name, c.names(), hint)
	}
	return &scheme.Error{Span: u.at, Message: "unbound variable " + u.name, Hint: hint}
}

// names returns what an unbound name may be a misspelling of.
func (c *compiler) names() []string {
	defined := c.in.Names()
	slices.Sort(defined)
	return slices.Concat(procedureNames(), Operations(), defined)
}

// unknownFilter accepts u as a filter that cannot be evaluated.
func (c *compiler) unknownFilter(u *unknown) *filter {
	if u.called {
		c.refuseSlip(u, "filter", procedureNames)
	} else {
		c.refuseSlip(u, "operation", operationSpellings)
	}
	u.accepted = true
	why := u.name + " is not a filter that Sandwitness knows"
	code, advice := UnknownFilter, "a newer macOS may have it"
	if !u.called || looksLikeHelper(u.name) {
		why = u.name + " is not defined"
		code, advice = UndefinedHelper, "macOS does not build it in either: give the file that defines it before this one"
	}
	c.warn(u.at, code, func() (string, string) {
		if code == UnknownFilter || !u.called {
			advice = suggest(u.name, c.names(), advice)
		}
		return why + ", so verdicts that turn on it are unknown", advice
	})
	return c.leaf(policy.Opaque{Text: c.text(u.at), Why: syntax.Printable(why), Meaning: &policy.Meaning{Filter: policy.Switch(u.spelling)}})
}

// looksLikeHelper recognises the names that profiles give to their own wrappers
// around path filters, such as home-subpath.
func looksLikeHelper(name string) bool {
	words := strings.Split(name, "-")
	last := words[len(words)-1]
	return slices.Contains(words, "home") || len(words) > 1 && (last == "subpath" || last == "literal" || last == "path")
}

// looksLikeOperation decides what an unbound name after a rule's operations is.
// Taking an undefined filter for an operation would leave the rule unfiltered.
func (c *compiler) looksLikeOperation(name string) bool {
	c.in.Step(5000)
	firstWord, _, _ := strings.Cut(name, "-")
	known := Operations()
	startsAlike := slices.ContainsFunc(known, func(op string) bool { return strings.HasPrefix(op, firstWord+"-") })
	return startsAlike || strings.HasSuffix(name, "*") || spelling.Nearest(name, known) != ""
}

func (c *compiler) unknownOperation(u *unknown) policy.Operation {
	c.refuseSlip(u, "operation", operationSpellings)
	u.accepted = true
	c.warn(u.at, UnknownOperation, func() (string, string) {
		hint := suggest(u.name, operationSpellings(), "a newer macOS may have it")
		return "unknown operation " + u.name + ", which decides nothing here", hint
	})
	return policy.Operation(syntax.Printable(u.name))
}

// refuseSlip fails on a mistyped name, as macOS does. A deny that has one would deny nothing.
func (c *compiler) refuseSlip(u *unknown, kind string, known func() []string) {
	if c.noSlips[kind+u.name] || u.at.Source != nil && IsApplesFile(u.at.Source.Name) {
		return
	}
	c.in.Step(1000)
	if meant := spelling.Slip(u.name, known()); meant != "" {
		panic(&scheme.Error{Span: u.at, Message: "unknown " + kind + " " + u.name, Hint: "did you mean " + meant + "?"})
	}
	c.noSlips[kind+u.name] = true
}
