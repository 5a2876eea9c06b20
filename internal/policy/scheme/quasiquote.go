package scheme

func evalQuasiquote(in *Interp, operands Value, env *frame) tail {
	return done(in.fill(in.first(operands), 1, env))
}

// fill copies a template. The copy has no spans, so code built from it is
// reported where the macro is used, which is the line that a person would edit.
func (in *Interp) fill(template Value, level int, env *frame) Value {
	in.enter()
	defer in.leave()
	if vector, ok := template.(*Vector); ok {
		return in.vector(in.Items(in.fill(in.NewList(vector.Items), level, env)))
	}
	head := Pair{}
	last := &head
	for {
		in.Step(1)
		cell, ok := template.(*Pair)
		if !ok {
			last.Cdr = template
			return head.Cdr
		}
		if mark, operand := quotation(cell); mark != "" {
			last.Cdr = in.fillQuotation(cell.Car, operand, level, env)
			return head.Cdr
		}
		var items []Value
		if mark, operand := quotation(cell.Car); mark == "unquote-splicing" && level == 1 {
			items = in.Items(in.eval(operand, env))
		} else {
			items = []Value{in.fill(cell.Car, level, env)}
		}
		for _, item := range items {
			next := in.cons(item, Null{})
			last.Cdr = next
			last = next
		}
		template = cell.Cdr
	}
}

func (in *Interp) fillQuotation(mark, operand Value, level int, env *frame) Value {
	if isKeyword(mark, "quasiquote") {
		level++
	} else {
		level--
	}
	if level == 0 {
		return in.eval(operand, env)
	}
	return in.cons(mark, in.fill(in.cons(operand, Null{}), level, env))
}

// quotation recognises `x, ,x and ,@x.
func quotation(v Value) (mark string, operand Value) {
	cell, ok := v.(*Pair)
	if !ok {
		return "", nil
	}
	symbol, isSymbol := cell.Car.(*Symbol)
	rest, hasRest := cell.Cdr.(*Pair)
	if !isSymbol || !hasRest || !is[Null](rest.Cdr) {
		return "", nil
	}
	switch symbol.Name {
	case "quasiquote", "unquote", "unquote-splicing":
		return symbol.Name, rest.Car
	}
	return "", nil
}
