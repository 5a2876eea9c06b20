package scheme

import (
	"fmt"
	"slices"
)

// evalAt evaluates an expression that is not in tail position.
func (in *Interp) evalAt(expr Value, at Span, env *frame) Value {
	site := in.site
	if at.Source != nil {
		in.site = at
	}
	in.enter()
	value := in.run(tail{expr, env})
	in.leave()
	in.site = site
	return value
}

func (in *Interp) eval(expr Value, env *frame) Value { return in.evalAt(expr, Span{}, env) }

// A tail is an expression still to be evaluated. Special forms and procedures
// return one in place of a value, and run loops on it: that is what makes tail
// calls take no stack. Programs never see one.
type tail struct {
	expr Value
	env  *frame
}

// done wraps a finished value as a tail.
func done(value Value) tail { return tail{value, &finished} }

var finished frame

func (in *Interp) run(next tail) Value {
	for next.env != &finished {
		in.Step(1)
		switch expr := next.expr.(type) {
		case *Symbol:
			next = done(in.variable(expr, next.env, false))
		case *Pair:
			next = in.combination(expr, next.env)
		default:
			next = done(expr)
		}
	}
	return next.expr
}

func (in *Interp) combination(form *Pair, env *frame) tail {
	if form.span.Source != nil {
		in.site = form.span
	}
	var operator Value
	if name, ok := form.Car.(*Symbol); ok {
		if operator = name.global; name.local || operator == nil {
			operator = in.variable(name, env, true)
		}
	} else {
		operator = in.eval(form.Car, env)
	}
	switch operator := operator.(type) {
	case *special:
		operands := form.Cdr
		for range operator.operands {
			cell, ok := operands.(*Pair)
			if !ok {
				in.Fail("malformed "+operator.name, "write it as "+operator.usage)
			}
			operands = cell.Cdr
		}
		return operator.run(in, form.Cdr, env)
	case *macro:
		return tail{in.expand(operator, form), env}
	case *Syntax:
		return done(in.callBuiltin((*Builtin)(operator), in.Items(form.Cdr), env))
	}
	base := len(in.stack)
	operands := form.Cdr
	for cell, ok := operands.(*Pair); ok; cell, ok = operands.(*Pair) {
		value := in.operand(cell, env)
		if len(in.stack) == cap(in.stack) {
			in.growStack()
		}
		in.stack = append(in.stack, value)
		operands = cell.Cdr
	}
	if !is[Null](operands) {
		in.Fail("a call cannot have a dot in it", "use apply to pass a list of arguments")
	}
	next := in.invoke(operator, slices.Clip(in.stack[base:]), env)
	in.stack = in.stack[:base]
	return next
}

// operand spares variables and constants the bookkeeping of evalAt. They are
// charged for by invoke, or in a circular call by growStack.
func (in *Interp) operand(cell *Pair, env *frame) Value {
	switch expr := cell.Car.(type) {
	case *Pair:
	case *Symbol:
		if slot := in.slot(expr, env); slot != nil {
			return *slot
		}
	default:
		return expr
	}
	return in.evalAt(cell.Car, cell.span, env)
}

func (in *Interp) growStack() {
	in.Allocate(slotSize * len(in.stack))
	in.stack = slices.Grow(in.stack, 16+len(in.stack)/2)
}

func (in *Interp) expand(m *macro, form *Pair) Value {
	if m.spread {
		return in.apply(m.expander, in.Items(form.Cdr)...)
	}
	return in.apply(m.expander, form)
}

// apply calls a procedure that is not in tail position.
func (in *Interp) apply(procedure Value, args ...Value) Value {
	site := in.site
	in.enter()
	value := in.run(in.invoke(procedure, args, nil))
	in.leave()
	in.site = site
	return value
}

func (in *Interp) invoke(procedure Value, args []Value, env *frame) tail {
	in.Step(1 + len(args))
	switch procedure := procedure.(type) {
	case *Builtin:
		value := in.callBuiltin(procedure, args, env)
		if next, ok := value.(tail); ok {
			return next
		}
		return done(value)
	case *closure:
		fixed := len(procedure.params)
		most := fixed
		if procedure.rest != nil {
			most = Many
		}
		in.checkArity(procedure.name, len(args), fixed, most)
		callee := in.newFrame(procedure.env, fixed)
		for i, name := range procedure.params {
			callee.bind(name, args[i])
		}
		if procedure.rest != nil {
			callee.bind(procedure.rest, in.NewList(args[fixed:]))
		}
		return in.sequence(procedure.body, callee)
	}
	in.reject(procedure, "%s is not a procedure; look for a ( too many", Describe(procedure))
	return tail{}
}

func (in *Interp) callBuiltin(builtin *Builtin, args []Value, env *frame) Value {
	if len(args) != builtin.Min {
		in.checkArity(builtin.Name, len(args), builtin.Min, builtin.Max)
	}
	for len(in.activations) <= in.depth {
		in.activations = append(in.activations, &activation{Interp: in})
	}
	if in.Watch != nil {
		in.Watch(builtin.Name, args)
	}
	call := in.activations[in.depth]
	call.Name, call.Args, call.env = builtin.Name, args, env
	return builtin.Run(Call{call})
}

func (in *Interp) checkArity(name string, got, least, most int) {
	switch {
	case got < least:
		in.Fail(fmt.Sprintf("too few arguments to %.60s: got %d, need %d", name, got, least), "check the parentheses")
	case most != Many && got > most:
		in.Fail(fmt.Sprintf("too many arguments to %.60s: got %d, takes %d", name, got, most), "check the parentheses")
	}
}

// sequence evaluates a body but for its last expression.
func (in *Interp) sequence(body Value, env *frame) tail {
	for cell, ok := body.(*Pair); ok; cell, ok = cell.Cdr.(*Pair) {
		if !is[*Pair](cell.Cdr) {
			return tail{cell.Car, env}
		}
		in.evalAt(cell.Car, cell.span, env)
	}
	return done(Null{})
}
