// Package scheme reads and evaluates the small Scheme that sandbox profiles are
// written in: R5RS with TinyScheme's macros and byte strings, and no files.
// Programs are not trusted, so all work is charged to a [Budget].
//
// Inside an evaluation a failure unwinds as a panic that holds an [*Error].
// [Interp.Try] turns it back into an error; nothing else recovers it.
package scheme

// A Value is a bool, int64, float64, [Char], [*String], [*Symbol], [*Pair],
// [Null], [*Vector], [Absent], a procedure, or a comparable value of the host's.
type Value any

// Null is the empty list, and the result of forms that have no other.
type Null struct{}

// A Char is one byte of a string.
type Char byte

// A String is a mutable string of bytes.
type String struct{ Text string }

// A Vector is a mutable array.
type Vector struct{ Items []Value }

// Absent is a #f that remembers which missing input it stands for. A program
// may test it freely; using it as a string calls [Host.Missing].
type Absent struct{ Name string }

// A Symbol is a name, interned in one interpreter.
type Symbol struct {
	Name   string
	global Value
	// local records that some frame has bound the name. Most names never are,
	// and skip the search through the frames.
	local bool
}

// A Pair is a cons cell. In a list that was read from a source, the first cell
// spans the whole list and each later one its own element.
type Pair struct {
	Car, Cdr Value
	span     Span
}

// A Builtin is a procedure written in Go.
type Builtin struct {
	Name string
	// Min and Max bound the number of arguments; Max may be [Many].
	Min, Max int
	Run      func(c Call) Value
}

// Many is the Max of a procedure that takes any number of arguments.
const Many = -1

// Syntax is a [Builtin] that gets its arguments unevaluated; see [Call.Eval].
type Syntax Builtin

type closure struct {
	name   string
	params []*Symbol
	rest   *Symbol
	body   Value
	env    *frame
}

// A macro's expander gets the whole form, or with spread its operands.
type macro struct {
	expander Value
	spread   bool
}

type promise struct {
	expr, result Value
	env          *frame
}

type multiple struct{ values []Value }

// isTrue reports whether v counts as true, as everything but #f does.
func isTrue(v Value) bool {
	switch v := v.(type) {
	case bool:
		return v
	case Absent:
		return false
	}
	return true
}

func is[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}

func isProcedure(v Value) bool { return is[*closure](v) || is[*Builtin](v) }

// NewString makes a string and charges for it.
func (in *Interp) NewString(text string) *String {
	in.Allocate(slotSize + len(text))
	return &String{text}
}

func (in *Interp) cons(car, cdr Value) *Pair {
	in.Allocate(pairSize)
	return &Pair{Car: car, Cdr: cdr}
}

// NewList makes a list of items.
func (in *Interp) NewList(items []Value) Value { return in.prepend(items, Null{}) }

func (in *Interp) prepend(items []Value, tail Value) Value {
	for i := len(items) - 1; i >= 0; i-- {
		tail = in.cons(items[i], tail)
	}
	return tail
}

// measure returns the number of cells in a list and whatever ends it. A
// circular list runs into the step budget.
func (in *Interp) measure(list Value) (length int, end Value) {
	for {
		cell, ok := list.(*Pair)
		if !ok {
			return length, list
		}
		in.Step(1)
		length++
		list = cell.Cdr
	}
}

// Items returns the elements of a proper list, and fails on anything else.
func (in *Interp) Items(list Value) []Value {
	length, end := in.measure(list)
	if !is[Null](end) {
		in.reject(list, "expected a list, got %s", Describe(list))
	}
	in.scratch(length)
	items := make([]Value, 0, length)
	for cell, ok := list.(*Pair); ok; cell, ok = cell.Cdr.(*Pair) {
		items = append(items, cell.Car)
	}
	return items
}
