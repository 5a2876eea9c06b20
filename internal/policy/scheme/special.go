package scheme

// A special form gets its operands unevaluated.
type special struct {
	name     string
	operands int // at least
	usage    string
	run      func(in *Interp, operands Value, env *frame) tail
}

var specials = []special{
	{"define", 1, "(define NAME VALUE) or (define (NAME ARG...) BODY...)", evalDefine},
	{"if", 2, "(if TEST THEN ELSE)", evalIf},
	{"quote", 1, "(quote DATUM)", func(in *Interp, operands Value, _ *frame) tail { return done(in.first(operands)) }},
	{"quasiquote", 1, "(quasiquote TEMPLATE)", evalQuasiquote},
	{"lambda", 1, "(lambda (ARG...) BODY...)", evalLambda},
	{"set!", 2, "(set! NAME VALUE)", evalSet},
	{"begin", 0, "(begin BODY...)", (*Interp).sequence},
	{"let", 1, "(let ((NAME VALUE)...) BODY...)", evalLet},
	{"let*", 1, "(let* ((NAME VALUE)...) BODY...)", evalLetStar},
	{"letrec", 1, "(letrec ((NAME VALUE)...) BODY...)", evalLetrec},
	{"letrec*", 1, "(letrec* ((NAME VALUE)...) BODY...)", evalLetrec},
	{"do", 2, "(do ((NAME INIT STEP)...) (TEST RESULT...) BODY...)", evalDo},
	{"cond", 0, "(cond (TEST BODY...)...)", evalCond},
	{"case", 1, "(case KEY ((DATUM...) BODY...)...)", evalCase},
	{"and", 0, "(and TEST...)", func(in *Interp, tests Value, env *frame) tail { return in.while(true, tests, env) }},
	{"or", 0, "(or TEST...)", func(in *Interp, tests Value, env *frame) tail { return in.while(false, tests, env) }},
	{"when", 1, "(when TEST BODY...)", func(in *Interp, form Value, env *frame) tail { return in.guard(true, form, env) }},
	{"unless", 1, "(unless TEST BODY...)", func(in *Interp, form Value, env *frame) tail { return in.guard(false, form, env) }},
	{"macro", 1, "(macro (NAME FORM) BODY...)", func(in *Interp, form Value, env *frame) tail { return in.defineMacro(false, form, env) }},
	{"define-macro", 1, "(define-macro (NAME ARG...) BODY...)", func(in *Interp, form Value, env *frame) tail { return in.defineMacro(true, form, env) }},
	{"catch", 1, "(catch FALLBACK BODY...)", evalCatch},
	{"delay", 1, "(delay EXPRESSION)", func(in *Interp, operands Value, env *frame) tail {
		return done(&promise{expr: in.first(operands), env: in.capture(env)})
	}},
}

// split takes apart a piece of syntax. It checks every time, as a program can
// change its own code while that runs.
func (in *Interp) split(syntax Value) (first, rest Value) {
	cell, ok := syntax.(*Pair)
	if !ok {
		in.Fail("malformed syntax: expected a list with more in it, got "+Describe(syntax), "check the parentheses")
	}
	return cell.Car, cell.Cdr
}

func (in *Interp) first(syntax Value) Value {
	first, _ := in.split(syntax)
	return first
}

func (in *Interp) name(syntax Value) *Symbol {
	name, ok := syntax.(*Symbol)
	if !ok {
		in.Fail("malformed syntax: expected a name, got "+Describe(syntax), "check the parentheses")
	}
	return name
}

func isKeyword(v Value, name string) bool {
	symbol, ok := v.(*Symbol)
	return ok && symbol.Name == name
}

// definition evaluates (NAME VALUE) or ((NAME ARG...) BODY...).
func (in *Interp) definition(operands Value, env *frame) (*Symbol, Value) {
	target, body := in.split(operands)
	for {
		signature, ok := target.(*Pair)
		if !ok {
			break
		}
		if name, ok := signature.Car.(*Symbol); ok {
			return name, in.lambda(name.Name, signature.Cdr, body, env)
		}
		// (define ((f a) b) ...) defines a procedure that returns one.
		target, body = signature.Car, in.cons(in.cons(in.intern("lambda"), in.cons(signature.Cdr, body)), Null{})
	}
	name := in.name(target)
	if cell, ok := body.(*Pair); ok {
		return name, in.evalAt(cell.Car, cell.span, env)
	}
	return name, Null{}
}

func evalDefine(in *Interp, operands Value, env *frame) tail {
	name, value := in.definition(operands, env)
	in.define(name, value, env)
	return done(name)
}

func (in *Interp) defineMacro(spread bool, operands Value, env *frame) tail {
	name, expander := in.definition(operands, env)
	in.define(name, &macro{expander, spread}, env)
	return done(name)
}

func evalLambda(in *Interp, operands Value, env *frame) tail {
	params, body := in.split(operands)
	return done(in.lambda("lambda", params, body, env))
}

func (in *Interp) lambda(name string, params, body Value, env *frame) *closure {
	procedure := &closure{name: name, body: body, env: in.capture(env)}
	for cell, ok := params.(*Pair); ok; cell, ok = params.(*Pair) {
		in.Step(1)
		in.Allocate(slotSize)
		procedure.params = append(procedure.params, in.name(cell.Car))
		params = cell.Cdr
	}
	if !is[Null](params) {
		procedure.rest = in.name(params)
	}
	return procedure
}

func evalSet(in *Interp, operands Value, env *frame) tail {
	target, rest := in.split(operands)
	value := in.eval(in.first(rest), env)
	slot := in.slot(in.name(target), env)
	if slot == nil {
		in.Fail("set!: unbound variable "+Describe(target), "define it first")
	}
	*slot = value
	return done(value)
}

func evalIf(in *Interp, operands Value, env *frame) tail {
	condition, branches := in.split(operands)
	consequent, rest := in.split(branches)
	if isTrue(in.eval(condition, env)) {
		return tail{consequent, env}
	}
	if alternative, ok := rest.(*Pair); ok {
		return tail{alternative.Car, env}
	}
	return done(Null{})
}

func (in *Interp) guard(want bool, operands Value, env *frame) tail {
	condition, body := in.split(operands)
	if isTrue(in.eval(condition, env)) == want {
		return in.sequence(body, env)
	}
	return done(Null{})
}

// while evaluates tests for as long as their truth is want.
func (in *Interp) while(want bool, tests Value, env *frame) tail {
	for cell, ok := tests.(*Pair); ok; cell, ok = cell.Cdr.(*Pair) {
		if !is[*Pair](cell.Cdr) {
			return tail{cell.Car, env}
		}
		if value := in.eval(cell.Car, env); isTrue(value) != want {
			return done(value)
		}
	}
	return done(want)
}

func evalCond(in *Interp, clauses Value, env *frame) tail {
	for cell, ok := clauses.(*Pair); ok; cell, ok = cell.Cdr.(*Pair) {
		in.Step(1)
		condition, body := in.split(cell.Car)
		if isKeyword(condition, "else") {
			return in.sequence(body, env)
		}
		value := in.eval(condition, env)
		if !isTrue(value) {
			continue
		}
		first, ok := body.(*Pair)
		switch {
		case !ok:
			return done(value)
		case isKeyword(first.Car, "=>"):
			return in.invoke(in.eval(in.first(first.Cdr), env), []Value{value}, env)
		}
		return in.sequence(body, env)
	}
	return done(Null{})
}

func evalCase(in *Interp, operands Value, env *frame) tail {
	expr, clauses := in.split(operands)
	key := in.eval(expr, env)
	for _, clause := range in.Items(clauses) {
		data, body := in.split(clause)
		if isKeyword(data, "else") {
			return in.sequence(body, env)
		}
		for _, datum := range in.Items(data) {
			if in.Watch != nil {
				in.Watch("eqv?", []Value{key, datum})
			}
			if eqv(key, datum) {
				return in.sequence(body, env)
			}
		}
	}
	return done(Null{})
}
