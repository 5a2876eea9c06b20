package scheme

// A clause is (NAME INIT) in a let, or (NAME INIT STEP) in a do.
type clause struct {
	name       *Symbol
	init, step Value
}

func (in *Interp) clauses(syntax Value) []clause {
	items := in.Items(syntax)
	in.scratch(3 * len(items))
	clauses := make([]clause, len(items))
	for i, item := range items {
		name, rest := in.split(item)
		initial, rest := in.split(rest)
		clauses[i] = clause{in.name(name), initial, name}
		if step, ok := rest.(*Pair); ok {
			clauses[i].step = step.Car
		}
	}
	return clauses
}

// bindAll evaluates the initial values in env and binds them under parent.
func (in *Interp) bindAll(clauses []clause, env, parent *frame) *frame {
	inner := in.newFrame(parent, len(clauses))
	for _, c := range clauses {
		inner.bind(c.name, in.eval(c.init, env))
	}
	return inner
}

func evalLet(in *Interp, operands Value, env *frame) tail {
	bindings, body := in.split(operands)
	name, named := bindings.(*Symbol)
	if !named {
		return in.sequence(body, in.bindAll(in.clauses(bindings), env, env))
	}
	bindings, body = in.split(body)
	clauses := in.clauses(bindings)
	loop := in.lambda(name.Name, Null{}, body, in.newFrame(env, 1))
	in.Allocate(slotSize * len(clauses))
	for _, c := range clauses {
		loop.params = append(loop.params, c.name)
	}
	loop.env.bind(name, loop)
	return in.sequence(body, in.bindAll(clauses, env, loop.env))
}

// evalLetStar puts all the bindings in one frame, as TinyScheme does. So a lambda in any
// but the first sees itself and those after it, which Apple's profiles rely on.
func evalLetStar(in *Interp, operands Value, env *frame) tail {
	bindings, body := in.split(operands)
	clauses := in.clauses(bindings)
	inner := in.newFrame(env, len(clauses))
	for _, c := range clauses {
		inner.bind(c.name, in.eval(c.init, env))
		if env = inner; inner.captured {
			in.Allocate(2 * slotSize)
		}
	}
	return in.sequence(body, inner)
}

func evalLetrec(in *Interp, operands Value, env *frame) tail {
	bindings, body := in.split(operands)
	inner := in.newFrame(env, 0)
	for _, c := range in.clauses(bindings) {
		in.define(c.name, in.eval(c.init, inner), inner)
	}
	return in.sequence(body, inner)
}

func evalDo(in *Interp, operands Value, env *frame) tail {
	bindings, rest := in.split(operands)
	exit, body := in.split(rest)
	condition, result := in.split(exit)
	clauses := in.clauses(bindings)
	inner := in.bindAll(clauses, env, env)
	for i := range clauses {
		clauses[i].init = clauses[i].step
	}
	for !isTrue(in.eval(condition, inner)) {
		last := in.sequence(body, inner)
		in.eval(last.expr, last.env)
		inner = in.bindAll(clauses, inner, env)
	}
	return in.sequence(result, inner)
}
