package scheme

import "fmt"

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
			return in.variable(expr, next.env, false)
		case *Pair:
			next = in.combination(expr, next.env)
		default:
			return expr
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
		operator = in.variable(name, env, true)
	} else {
		operator = in.eval(form.Car, env)
	}
	switch operator := operator.(type) {
	case *special:
		if length, end := in.measure(form.Cdr); length < operator.operands || !is[Null](end) {
			in.Fail("malformed "+operator.name, "write it as "+operator.usage)
		}
		return operator.run(in, form.Cdr, env)
	case *macro:
		return tail{in.expand(operator, form), env}
	case *Syntax:
		return done(in.callBuiltin((*Builtin)(operator), in.Items(form.Cdr), env))
	}
	length, end := in.measure(form.Cdr)
	if !is[Null](end) {
		in.Fail("a call cannot have a dot in it", "use apply to pass a list of arguments")
	}
	in.scratch(length)
	args := make([]Value, 0, length)
	for cell, ok := form.Cdr.(*Pair); ok && len(args) < length; cell, ok = cell.Cdr.(*Pair) {
		args = append(args, in.evalAt(cell.Car, cell.span, env))
	}
	return in.invoke(operator, args, env)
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
	in.Step(1)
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
			callee.bind(procedure.rest, in.list(args[fixed:]))
		}
		return in.sequence(procedure.body, callee)
	}
	in.Reject(procedure, "%s is not a procedure; look for a ( too many", Describe(procedure))
	return tail{}
}

func (in *Interp) callBuiltin(builtin *Builtin, args []Value, env *frame) Value {
	in.checkArity(builtin.Name, len(args), builtin.Min, builtin.Max)
	return builtin.Run(Call{Interp: in, Name: builtin.Name, Args: args, env: env})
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
