package scheme

import (
	"math"
	"slices"
)

var listBuiltins = []Builtin{
	{"cons", 2, 2, func(c Call) Value { return c.cons(c.Args[0], c.Args[1]) }},
	{"list", 0, Many, func(c Call) Value { return c.NewList(c.Args) }},
	{"null?", 1, 1, test[Null]},
	{"pair?", 1, 1, test[*Pair]},
	{"list?", 1, 1, func(c Call) Value {
		_, end := c.measure(c.Args[0])
		return is[Null](end)
	}},
	{"set-car!", 2, 2, func(c Call) Value {
		c.pair().Car = c.Args[1]
		return c.Args[0]
	}},
	{"set-cdr!", 2, 2, func(c Call) Value {
		c.pair().Cdr = c.Args[1]
		return c.Args[0]
	}},
	{"length", 1, 1, length},
	{"append", 0, Many, appendLists},
	{"reverse", 1, 1, func(c Call) Value {
		items := c.Items(c.Args[0])
		slices.Reverse(items)
		return c.NewList(items)
	}},
	{"list-tail", 2, 2, listTail},
	{"list-ref", 2, 2, func(c Call) Value { return c.cell(listTail(c)).Car }},
	{"last-pair", 1, 1, lastPair},
	{"memq", 2, 2, func(c Call) Value { return member(c, eqv) }},
	{"memv", 2, 2, func(c Call) Value { return member(c, eqv) }},
	{"member", 2, 2, func(c Call) Value { return member(c, c.equal) }},
	{"assq", 2, 2, func(c Call) Value { return assoc(c, eqv) }},
	{"assv", 2, 2, func(c Call) Value { return assoc(c, eqv) }},
	{"assoc", 2, 2, func(c Call) Value { return assoc(c, c.equal) }},
	{"map", 2, Many, func(c Call) Value {
		var results []Value
		callOnEach(c, func(result Value) {
			c.Allocate(slotSize)
			results = append(results, result)
		})
		return c.NewList(results)
	}},
	{"for-each", 2, Many, func(c Call) Value {
		callOnEach(c, func(Value) {})
		return true
	}},
	{"partition", 2, 2, partition},
	// Despite its name, TinyScheme's foldr folds from the left.
	{"foldr", 3, 3, func(c Call) Value {
		result := c.Args[1]
		for _, item := range c.Items(c.Args[2]) {
			result = c.apply(c.Args[0], result, item)
		}
		return result
	}},
}

func (c Call) cell(v Value) *Pair {
	cell, ok := v.(*Pair)
	if !ok {
		c.Expected("a pair", v)
	}
	return cell
}

// access is car, cdr or a composition of them, as its name spells out.
func access(c Call) Value {
	value := c.Args[0]
	for i := len(c.Name) - 2; i > 0; i-- {
		if c.Name[i] == 'a' {
			value = c.cell(value).Car
		} else {
			value = c.cell(value).Cdr
		}
	}
	return value
}

func length(c Call) Value {
	n, end := c.measure(c.Args[0])
	if !is[Null](end) {
		c.Expected("a list", c.Args[0])
	}
	return int64(n)
}

func appendLists(c Call) Value {
	if len(c.Args) == 0 {
		return Null{}
	}
	last := len(c.Args) - 1
	result := c.Args[last]
	for _, list := range slices.Backward(c.Args[:last]) {
		result = c.prepend(c.Items(list), result)
	}
	return result
}

func listTail(c Call) Value {
	list := c.Args[0]
	for range c.index(1, 0, math.MaxInt32) {
		c.Step(1)
		list = c.cell(list).Cdr
	}
	return list
}

func lastPair(c Call) Value {
	cell := c.pair()
	for next, ok := cell.Cdr.(*Pair); ok; next, ok = cell.Cdr.(*Pair) {
		c.Step(1)
		cell = next
	}
	return cell
}

func member(c Call, same func(a, b Value) bool) Value {
	for list := c.Args[1]; !is[Null](list); list = c.cell(list).Cdr {
		c.Step(1)
		if same(c.Args[0], c.cell(list).Car) {
			return list
		}
	}
	return false
}

func assoc(c Call, same func(a, b Value) bool) Value {
	found := member(c, func(key, entry Value) bool { return same(key, c.cell(entry).Car) })
	if cell, ok := found.(*Pair); ok {
		return cell.Car
	}
	return false
}

// callOnEach calls a procedure on the elements of lists until the shortest ends.
func callOnEach(c Call, yield func(result Value)) {
	lists := slices.Clone(c.Args[1:])
	for {
		c.Step(len(lists))
		args := make([]Value, len(lists))
		for i, list := range lists {
			if is[Null](list) {
				return
			}
			cell := c.cell(list)
			args[i], lists[i] = cell.Car, cell.Cdr
		}
		yield(c.apply(c.Args[0], args...))
	}
}

// partition returns a list of two lists: the items that pass a test, and the rest.
func partition(c Call) Value {
	var passed, failed []Value
	for _, item := range c.Items(c.Args[1]) {
		c.Allocate(slotSize)
		if isTrue(c.apply(c.Args[0], item)) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return c.NewList([]Value{c.NewList(passed), c.NewList(failed)})
}
