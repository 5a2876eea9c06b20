package scheme

import (
	"math"
	"slices"
)

var vectorBuiltins = []Builtin{
	{"vector?", 1, 1, test[*Vector]},
	{"vector", 0, Many, func(c Call) Value { return c.vector(slices.Clone(c.Args)) }},
	{"make-vector", 1, 2, makeVector},
	{"vector-length", 1, 1, func(c Call) Value { return int64(len(c.elements())) }},
	{"vector-ref", 2, 2, func(c Call) Value { return *c.element() }},
	{"vector-set!", 3, 3, func(c Call) Value {
		*c.element() = c.Args[2]
		return c.Args[0]
	}},
	{"vector-fill!", 2, 2, func(c Call) Value {
		items := c.elements()
		c.Step(len(items))
		for i := range items {
			items[i] = c.Args[1]
		}
		return c.Args[0]
	}},
	{"vector->list", 1, 1, func(c Call) Value { return c.NewList(c.elements()) }},
	{"list->vector", 1, 1, func(c Call) Value { return c.vector(c.Items(c.Args[0])) }},
}

func (in *Interp) vector(items []Value) *Vector {
	in.Allocate(pairSize + slotSize*len(items))
	return &Vector{items}
}

func (c Call) elements() []Value { return argument[*Vector](c, 0, "a vector").Items }

func (c Call) element() *Value {
	items := c.elements()
	return &items[c.index(1, 0, len(items)-1)]
}

func makeVector(c Call) Value {
	size := min(c.index(0, 0, math.MaxInt), maxBytes)
	c.Allocate(pairSize + slotSize*size)
	var fill Value = Null{}
	if len(c.Args) > 1 {
		fill = c.Args[1]
	}
	return &Vector{slices.Repeat([]Value{fill}, size)}
}
