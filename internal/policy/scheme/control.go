package scheme

import (
	"slices"
	"strconv"
	"strings"
)

var controlBuiltins = []Builtin{
	{"not", 1, 1, func(c Call) Value { return !isTrue(c.Args[0]) }},
	{"eq?", 2, 2, func(c Call) Value { return eqv(c.Args[0], c.Args[1]) }},
	{"eqv?", 2, 2, func(c Call) Value { return eqv(c.Args[0], c.Args[1]) }},
	{"equal?", 2, 2, func(c Call) Value { return c.equal(c.Args[0], c.Args[1]) }},
	{"boolean?", 1, 1, func(c Call) Value { return is[bool](c.Args[0]) || is[Absent](c.Args[0]) }},
	{"symbol?", 1, 1, test[*Symbol]},
	{"macro?", 1, 1, test[*macro]},
	{"procedure?", 1, 1, func(c Call) Value { return isProcedure(c.Args[0]) }},
	{"defined?", 1, 2, func(c Call) Value { return c.slot(argument[*Symbol](c, 0, "a quoted name"), c.environment(1)) != nil }},
	{"apply", 1, Many, applyList},
	{"eval", 1, 2, func(c Call) Value { return tail{c.Args[0], c.environment(1)} }},
	{"interaction-environment", 0, 0, func(Call) Value { return (*frame)(nil) }},
	{"scheme-report-environment", 0, 1, func(Call) Value { return (*frame)(nil) }},
	{"current-environment", 0, 0, func(c Call) Value { return c.capture(c.env) }},
	{"gensym", 0, 1, gensym},
	{"force", 1, 1, force},
	{"values", 0, Many, values},
	{"call-with-values", 2, 2, callWithValues},
	{"call-with-current-continuation", 1, 1, callWithEscape},
	{"call/cc", 1, 1, callWithEscape},
	{"error", 0, Many, raise},
	{"throw", 0, Many, raise},
	{"environment?", 1, 1, test[*frame]},
	{"closure?", 1, 1, func(c Call) Value { return is[*closure](c.Args[0]) || is[*macro](c.Args[0]) }},
	{"get-closure-code", 1, 1, closureCode},
	{"macro-expand", 1, 1, func(c Call) Value {
		form := c.pair()
		m, ok := c.eval(form.Car, nil).(*macro)
		if !ok {
			c.Expected("the use of a macro", form)
		}
		return c.expand(m, form)
	}},
}

// closureCode returns the lambda expression of a procedure that a program defined, or else #f.
func closureCode(c Call) Value {
	procedure, ok := c.Args[0].(*closure)
	if !ok {
		return false
	}
	var params Value = Null{}
	if procedure.rest != nil {
		params = procedure.rest
	}
	for _, name := range slices.Backward(procedure.params) {
		params = c.cons(name, params)
	}
	return c.cons(c.intern("lambda"), c.cons(params, procedure.body))
}

// environment returns optional argument i, or else the caller's environment.
func (c Call) environment(i int) *frame {
	if i < len(c.Args) {
		return argument[*frame](c, i, "an environment")
	}
	return c.env
}

func applyList(c Call) Value {
	args := c.Args[1:]
	if last := len(args) - 1; last >= 0 {
		args = slices.Concat(args[:last], c.Items(args[last]))
	}
	// Only a chain of applies recurses here: a closure's body comes back as a tail.
	c.enter()
	defer c.leave()
	return c.invoke(c.Args[0], args, c.env)
}

func gensym(c Call) Value {
	c.gensyms++
	c.Allocate(2 * pairSize)
	return &Symbol{Name: "gensym-" + strconv.Itoa(c.gensyms)}
}

func force(c Call) Value {
	p, ok := c.Args[0].(*promise)
	if !ok {
		return c.Args[0]
	}
	if p.result == nil {
		p.result = c.eval(p.expr, p.env)
	}
	return p.result
}

func values(c Call) Value {
	if len(c.Args) == 1 {
		return c.Args[0]
	}
	c.Allocate(pairSize + slotSize*len(c.Args))
	return &multiple{slices.Clone(c.Args)}
}

func callWithValues(c Call) Value {
	produced := c.apply(c.Args[0])
	if many, ok := produced.(*multiple); ok {
		c.Step(len(many.values))
		return c.apply(c.Args[1], many.values...)
	}
	return c.apply(c.Args[1], produced)
}

// An escape is a continuation that can only be used to leave its call early.
type escape struct {
	value   Value
	expired bool
}

func callWithEscape(c Call) (result Value) {
	c.Step(20)
	c.Allocate(2 * pairSize)
	exit := &escape{}
	depth, height, site := c.depth, len(c.stack), c.site
	defer func() {
		exit.expired = true
		if c.escaping == exit {
			_ = recover()
			c.depth, c.stack, c.site = depth, c.stack[:height], site
			c.escaping, result = nil, exit.value
		}
	}()
	return c.apply(c.Args[0], &Builtin{"continuation", 0, Many, func(jump Call) Value {
		if exit.expired {
			jump.Fail("a continuation cannot be resumed after its call has returned", "use it only to leave early")
		}
		exit.value = values(jump)
		jump.escaping = exit
		panic(exit)
	}})
}

func raise(c Call) Value {
	words := []string{"error:"}
	for _, arg := range c.Args[:min(len(c.Args), 16)] {
		if s, ok := arg.(*String); ok {
			words = append(words, s.Text[:min(len(s.Text), 500)])
		} else {
			words = append(words, Describe(arg))
		}
	}
	panic(&Error{Span: c.site, Message: strings.Join(words, " "), Hint: "the program raises this error itself", thrown: c.Name == "throw"})
}

func eqv(a, b Value) bool {
	if !isTrue(a) {
		return !isTrue(b)
	}
	return a == b
}

func (in *Interp) equal(a, b Value) bool {
	for {
		switch x := a.(type) {
		case *String:
			y, ok := b.(*String)
			if in.Watch != nil {
				in.Watch("equal?", []Value{a, b})
			}
			if len(x.Text) >= bytesPerStep {
				in.Step(len(x.Text) / bytesPerStep)
			}
			return ok && x.Text == y.Text
		case *Vector:
			y, ok := b.(*Vector)
			return ok && slices.EqualFunc(x.Items, y.Items, in.equalPart)
		case *Pair:
			y, ok := b.(*Pair)
			if !ok || !in.equalPart(x.Car, y.Car) {
				return false
			}
			a, b = x.Cdr, y.Cdr
		default:
			return eqv(a, b)
		}
	}
}

func (in *Interp) equalPart(a, b Value) bool {
	in.Step(1)
	in.enter()
	defer in.leave()
	return in.equal(a, b)
}
