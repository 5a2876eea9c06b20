package scheme

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Integers are 64 bits wide and wrap around, as TinyScheme's do.
var numberBuiltins = []Builtin{
	{"+", 0, Many, func(c Call) Value { return fold(c, 0, add[int64], add[float64]) }},
	{"-", 1, Many, func(c Call) Value { return fold(c, 0, subtract[int64], subtract[float64]) }},
	{"*", 0, Many, func(c Call) Value { return fold(c, 1, multiply[int64], multiply[float64]) }},
	{"/", 1, Many, divide},
	{"=", 2, Many, compareNumbers},
	{"<", 2, Many, compareNumbers},
	{">", 2, Many, compareNumbers},
	{"<=", 2, Many, compareNumbers},
	{">=", 2, Many, compareNumbers},
	{"number?", 1, 1, isNumber},
	{"real?", 1, 1, isNumber},
	{"integer?", 1, 1, func(c Call) Value {
		f, ok := c.Args[0].(float64)
		return is[int64](c.Args[0]) || ok && f == math.Trunc(f)
	}},
	{"exact?", 1, 1, test[int64]},
	{"inexact?", 1, 1, test[float64]},
	{"zero?", 1, 1, func(c Call) Value { return c.real(0) == 0 }},
	{"positive?", 1, 1, func(c Call) Value { return c.real(0) > 0 }},
	{"negative?", 1, 1, func(c Call) Value { return c.real(0) < 0 }},
	{"odd?", 1, 1, func(c Call) Value { return c.Int(0)%2 != 0 }},
	{"even?", 1, 1, func(c Call) Value { return c.Int(0)%2 == 0 }},
	{"max", 1, Many, func(c Call) Value {
		return fold(c, math.MinInt64, func(a, b int64) int64 { return max(a, b) }, math.Max)
	}},
	{"min", 1, Many, func(c Call) Value {
		return fold(c, math.MaxInt64, func(a, b int64) int64 { return min(a, b) }, math.Min)
	}},
	{"abs", 1, 1, func(c Call) Value {
		if n, ok := c.Args[0].(int64); ok {
			return max(n, -n)
		}
		return math.Abs(c.real(0))
	}},
	{"quotient", 2, 2, func(c Call) Value { return c.Int(0) / c.divisor() }},
	{"remainder", 2, 2, func(c Call) Value { return c.Int(0) % c.divisor() }},
	{"modulo", 2, 2, func(c Call) Value {
		remainder := c.Int(0) % c.divisor()
		if remainder != 0 && (remainder < 0) != (c.divisor() < 0) {
			remainder += c.divisor()
		}
		return remainder
	}},
	{"gcd", 0, Many, func(c Call) Value { return reduce(c, 0, c.Int, gcd) }},
	{"lcm", 0, Many, func(c Call) Value { return reduce(c, 1, c.Int, lcm) }},
	{"logand", 0, Many, func(c Call) Value { return reduce(c, -1, c.Int, func(a, b int64) int64 { return a & b }) }},
	{"logior", 0, Many, func(c Call) Value { return reduce(c, 0, c.Int, func(a, b int64) int64 { return a | b }) }},
	{"logxor", 0, Many, func(c Call) Value { return reduce(c, 0, c.Int, func(a, b int64) int64 { return a ^ b }) }},
	{"ash", 2, 2, func(c Call) Value {
		shift := c.index(1, -64, 64)
		if shift < 0 {
			return c.Int(0) >> -shift
		}
		return c.Int(0) << shift
	}},
	{"expt", 2, 2, func(c Call) Value { return c.exactIfWhole(math.Pow(c.real(0), c.real(1))) }},
	{"sqrt", 1, 1, func(c Call) Value { return c.exactIfWhole(math.Sqrt(c.real(0))) }},
	{"exp", 1, 1, func(c Call) Value { return math.Exp(c.real(0)) }},
	{"log", 1, 1, func(c Call) Value { return math.Log(c.real(0)) }},
	{"sin", 1, 1, func(c Call) Value { return math.Sin(c.real(0)) }},
	{"cos", 1, 1, func(c Call) Value { return math.Cos(c.real(0)) }},
	{"tan", 1, 1, func(c Call) Value { return math.Tan(c.real(0)) }},
	{"asin", 1, 1, func(c Call) Value { return math.Asin(c.real(0)) }},
	{"acos", 1, 1, func(c Call) Value { return math.Acos(c.real(0)) }},
	{"atan", 1, 2, func(c Call) Value {
		if len(c.Args) == 2 {
			return math.Atan2(c.real(0), c.real(1))
		}
		return math.Atan(c.real(0))
	}},
	{"floor", 1, 1, func(c Call) Value { return c.exactIfWhole(math.Floor(c.real(0))) }},
	{"ceiling", 1, 1, func(c Call) Value { return c.exactIfWhole(math.Ceil(c.real(0))) }},
	{"truncate", 1, 1, func(c Call) Value { return c.exactIfWhole(math.Trunc(c.real(0))) }},
	{"round", 1, 1, func(c Call) Value { return c.exactIfWhole(math.RoundToEven(c.real(0))) }},
	{"exact->inexact", 1, 1, func(c Call) Value { return c.real(0) }},
	{"inexact->exact", 1, 1, func(c Call) Value {
		if c.exact() {
			return c.Args[0]
		}
		if !isWhole(c.real(0)) {
			c.Expected("a whole number", c.Args[0])
		}
		return int64(c.real(0))
	}},
}

func add[T int64 | float64](a, b T) T      { return a + b }
func subtract[T int64 | float64](a, b T) T { return a - b }
func multiply[T int64 | float64](a, b T) T { return a * b }

func isNumber(c Call) Value { return is[int64](c.Args[0]) || is[float64](c.Args[0]) }

func isWhole(f float64) bool { return f == math.Trunc(f) && math.Abs(f) < 1<<63 }

func (c Call) real(i int) float64 {
	if n, ok := c.Args[i].(int64); ok {
		return float64(n)
	}
	return argument[float64](c, i, "a number")
}

// exact reports whether no argument is a floating-point number.
func (c Call) exact() bool { return !slices.ContainsFunc(c.Args, is[float64]) }

func (c Call) exactIfWhole(f float64) Value {
	if c.exact() && isWhole(f) {
		return int64(f)
	}
	return f
}

func (c Call) divisor() int64 {
	if c.Int(1) == 0 {
		c.Fail(c.Name+": division by zero", "")
	}
	return c.Int(1)
}

// reduce combines the arguments from the left. A lone one is combined with the
// unit, which is what makes (- x) a negation.
func reduce[T any](c Call, unit T, arg func(int) T, combine func(a, b T) T) T {
	result, next := unit, 0
	if len(c.Args) > 1 {
		result, next = arg(0), 1
	}
	for i := next; i < len(c.Args); i++ {
		result = combine(result, arg(i))
	}
	return result
}

func fold(c Call, unit int64, ints func(a, b int64) int64, reals func(a, b float64) float64) Value {
	if c.exact() {
		return reduce(c, unit, c.Int, ints)
	}
	return reduce(c, float64(unit), c.real, reals)
}

func divide(c Call) Value {
	return c.exactIfWhole(reduce(c, 1, c.real, func(a, b float64) float64 {
		if b == 0 {
			c.Fail("/: division by zero", "")
		}
		return a / b
	}))
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

func lcm(a, b int64) int64 {
	if a == 0 || b == 0 {
		return 0
	}
	product := a / gcd(a, b) * b
	return max(product, -product)
}

func compareNumbers(c Call) Value {
	if c.exact() {
		return ordered(c, c.Int)
	}
	return ordered(c, c.real)
}

// ordered reports whether each argument stands to the next as the signs in the
// procedure's name say.
func ordered[T cmp.Ordered](c Call, arg func(int) T) bool {
	holds := true
	for i := 1; i < len(c.Args); i++ {
		sign := "<=>"[cmp.Compare(arg(i-1), arg(i))+1]
		holds = holds && strings.IndexByte(c.Name, sign) >= 0
	}
	return holds
}
