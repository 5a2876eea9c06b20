package scheme

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Host is the language that is built on this Scheme.
type Host interface {
	// Lookup returns the predefined value of a name, or nil. Asking on first use
	// means that an interpreter starts with nothing to set up.
	Lookup(name string) Value
	// Unbound returns what to use for a name that has no value, or nil to fail.
	// called is set when the name is the operator of a call.
	Unbound(name string, at Span, called bool) Value
	// Missing returns the string to go on with when the program uses an [Absent]
	// as one.
	Missing(name string) string
	// Literal is told of each string as it is read.
	Literal(text string, at Span)
}

// An Interp holds the state of one program.
type Interp struct {
	// Watch, if set, sees the arguments of each call to a [Builtin]. Two strings that are
	// compared within lists or by member and assoc come as a call of equal?.
	Watch func(procedure string, args []Value)
	// MayCatch, if set, is asked before catch recovers from a failure that is not a throw.
	MayCatch func(failure *Error) bool

	host     Host
	budget   *Budget
	bytes    int
	depth    int
	symbols  map[string]*Symbol
	builtins [][]Builtin
	specials []special
	// stack holds the arguments of the calls in progress.
	stack       []Value
	activations []*activation
	// site is the innermost form under evaluation that came from a source.
	site     Span
	escaping *escape
	gensyms  int
	// input and output are the current ports, once they are used. nowhere is the first output.
	input, output, nowhere *port
}

// New returns an interpreter with nothing defined but the built-in names.
func New(host Host, budget *Budget) *Interp {
	return &Interp{
		host:     host,
		budget:   budget,
		symbols:  make(map[string]*Symbol, 16),
		builtins: [][]Builtin{stringBuiltins, listBuiltins, controlBuiltins, numberBuiltins, charBuiltins, vectorBuiltins, portBuiltins},
		specials: specials,
	}
}

// Try runs f and returns the failure that ended it, if any.
func (in *Interp) Try(f func()) (failure *Error) {
	depth, height := in.depth, len(in.stack)
	defer func() {
		if in.escaping != nil {
			return // A continuation is on its way out.
		}
		switch thrown := recover().(type) {
		case nil:
		case *Error:
			in.depth, in.stack, failure = depth, in.stack[:height], thrown
		default:
			panic(thrown)
		}
	}()
	f()
	return nil
}

// Eval evaluates a form at top level. It must be called within [Interp.Try].
func (in *Interp) Eval(form Form) Value { return in.evalAt(form.Value, form.Span, nil) }

// SetGlobal gives a global variable a value, and returns the one that it had, or nil.
func (in *Interp) SetGlobal(name string, value Value) (old Value) {
	symbol := in.intern(name)
	old, symbol.global = symbol.global, value
	return old
}

// CallIfUsed calls the global procedure of that name, unless the program has
// never mentioned it. It must be called within [Interp.Try].
func (in *Interp) CallIfUsed(name string) {
	if symbol := in.symbols[name]; symbol != nil && symbol.global != nil {
		in.apply(symbol.global)
	}
}

// Site returns the innermost form under evaluation that a person wrote. For
// code that a macro made, that is the use of the macro.
func (in *Interp) Site() Span { return in.site }

// Fail ends the evaluation with an error at the current site.
func (in *Interp) Fail(message, hint string) {
	panic(&Error{Span: in.site, Message: message, Hint: hint})
}

// reject ends the evaluation because of a value.
func (in *Interp) reject(culprit Value, format string, args ...any) {
	panic(&Error{Span: in.site, Message: fmt.Sprintf(format, args...), Culprit: culprit})
}

// Names returns every name that has a value apart from the host's, in no
// particular order, for spelling hints.
func (in *Interp) Names() []string {
	var names []string
	for _, form := range in.specials {
		names = append(names, form.name)
	}
	for _, table := range in.builtins {
		for _, builtin := range table {
			names = append(names, builtin.Name)
		}
	}
	names = slices.AppendSeq(names, maps.Keys(library()))
	for name, symbol := range in.symbols {
		if symbol.global != nil {
			names = append(names, name)
		}
	}
	return names
}

func (in *Interp) intern(name string) *Symbol {
	symbol := in.symbols[name]
	if symbol == nil {
		in.Allocate(2*pairSize + len(name))
		symbol = &Symbol{Name: name}
		in.symbols[name] = symbol
	}
	return symbol
}

func (in *Interp) predefined(name string) Value {
	in.Step(20 + len(name)/bytesPerStep)
	if value := in.host.Lookup(name); value != nil {
		return value
	}
	for i := range in.specials {
		if in.specials[i].name == name {
			return &in.specials[i]
		}
	}
	for _, table := range in.builtins {
		for i := range table {
			if table[i].Name == name {
				return &table[i]
			}
		}
	}
	if isAccessor(name) {
		return &Builtin{name, 1, 1, access}
	}
	return in.fromLibrary(name)
}

// isAccessor recognises car, cdr and their compositions up to cddddr.
func isAccessor(name string) bool {
	n := len(name)
	return 3 <= n && n <= 6 && name[0] == 'c' && name[n-1] == 'r' && strings.Trim(name[1:n-1], "ad") == ""
}
