package scheme

// A Call is one use of a [Builtin]. Its accessors fail the evaluation when an
// argument is of the wrong type.
type Call struct{ *activation }

// An activation is reused by every call at its depth of recursion.
type activation struct {
	*Interp
	Name string
	// Args must not be kept after the call.
	Args []Value
	env  *frame
}

// Eval evaluates argument i of a [Syntax] where it was written.
func (c Call) Eval(i int) Value { return c.eval(c.Args[i], c.env) }

// Expected fails because v is not what the procedure wants.
func (c Call) Expected(want string, v Value) {
	c.reject(v, "%s: expected %s, got %s", c.Name, want, Describe(v))
}

// Text returns argument i, a string.
func (c Call) Text(i int) string {
	if absent, ok := c.Args[i].(Absent); ok {
		return c.host.Missing(absent.Name)
	}
	text := argument[*String](c, i, "a string").Text
	if len(text) >= bytesPerStep {
		c.Step(len(text) / bytesPerStep)
	}
	return text
}

// Int returns argument i, an integer.
func (c Call) Int(i int) int64 { return argument[int64](c, i, "an integer") }

func (c Call) char(i int) Char { return argument[Char](c, i, "a character") }

func (c Call) pair() *Pair { return argument[*Pair](c, 0, "a pair") }

// index returns argument i, an integer from low to high inclusive.
func (c Call) index(i, low, high int) int {
	n := c.Int(i)
	if n < int64(low) || n > int64(high) {
		c.reject(n, "%s: %d is out of range", c.Name, n)
	}
	return int(n)
}

func argument[T any](c Call, i int, want string) T {
	value, ok := c.Args[i].(T)
	if !ok {
		c.Expected(want, c.Args[i])
	}
	return value
}

// test is the predicate for a type.
func test[T any](c Call) Value { return is[T](c.Args[0]) }
