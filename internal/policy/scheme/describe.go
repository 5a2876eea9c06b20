package scheme

import (
	"fmt"
	"strconv"
	"strings"
)

// describeLimit keeps a message short, and ends the walk of a circular list.
const describeLimit = 120

// Describe writes a value much as a program would, cut short if it is long.
func Describe(v Value) string {
	var b strings.Builder
	describe(&b, v)
	if b.Len() > describeLimit {
		return strings.ToValidUTF8(b.String()[:describeLimit], "") + "..."
	}
	return b.String()
}

func describe(b *strings.Builder, v Value) {
	if b.Len() > describeLimit {
		return
	}
	switch v := v.(type) {
	case *Pair:
		b.WriteByte('(')
		describe(b, v.Car)
		rest := v.Cdr
		for cell, ok := rest.(*Pair); ok && b.Len() <= describeLimit; cell, ok = rest.(*Pair) {
			b.WriteByte(' ')
			describe(b, cell.Car)
			rest = cell.Cdr
		}
		if !is[Null](rest) {
			b.WriteString(" . ")
			describe(b, rest)
		}
		b.WriteByte(')')
	case *Vector:
		b.WriteString("#(")
		for i, item := range v.Items[:min(len(v.Items), describeLimit)] {
			if i > 0 {
				b.WriteByte(' ')
			}
			describe(b, item)
		}
		b.WriteByte(')')
	default:
		b.WriteString(describeAtom(v))
	}
}

func describeAtom(v Value) string {
	switch v := v.(type) {
	case bool, Absent:
		if isTrue(v) {
			return "#t"
		}
		return "#f"
	case Null:
		return "()"
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		text := strconv.FormatFloat(v, 'g', -1, 64)
		if !strings.ContainsAny(text, ".eIN") {
			text += ".0"
		}
		return text
	case Char:
		if ' ' < v && v < 0x7f {
			return `#\` + string(rune(v))
		}
		return fmt.Sprintf(`#\x%02x`, byte(v))
	case *String:
		return strconv.Quote(clip(v.Text))
	case *Symbol:
		return clip(v.Name)
	case *Builtin:
		return "the procedure " + clip(v.Name)
	case *closure:
		return "the procedure " + clip(v.name)
	case *special, *macro, *Syntax:
		return "a special form"
	case fmt.Stringer:
		return clip(v.String())
	}
	return "an unprintable value"
}

func clip(s string) string { return s[:min(len(s), describeLimit+1)] }
