package sbpl

import (
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// entitlementValue is the key of a filter on the value of whichever entitlement
// the enclosing require-entitlement names. None is left in a compiled policy.
const entitlementValue = "entitlement-value"

// A test of a boolean value is marked by one of these texts until it is settled.
const (
	valueIsTrue  = "(entitlement-value #t)"
	valueIsFalse = "(entitlement-value #f)"
)

func (c *compiler) entitlementFlag(flag bool) *filter {
	f := c.leaf(policy.Fixed{Text: valueIsFalse})
	if flag {
		f.Filter = policy.Fixed{Text: valueIsTrue}
	}
	f.valued = true
	return f
}

func (c *compiler) requireEntitlement(call scheme.Call) scheme.Value {
	name := call.Text(0)
	entitlement, held := c.options.Entitlements[name]
	text := "(require-entitlement " + scheme.Describe(call.Args[0]) + ")"
	c.in.Allocate(len(text))
	if len(call.Args) == 1 {
		return c.leaf(policy.Fixed{Value: entitlement.Flag, Text: text})
	}
	test := c.anyOf(c.filterArguments(call, call.Args[1:]))
	if !test.valued {
		held = entitlement.Flag
	}
	c.in.Allocate(test.size)
	result := policy.Rewrite(test.Filter, func(f policy.Filter) policy.Filter { return c.settle(f, entitlement) })
	settled := &filter{Filter: result, size: test.size, depth: test.depth}
	return c.allOf([]*filter{c.leaf(policy.Fixed{Value: held, Text: text}), settled})
}

func (c *compiler) entitlementPresent(call scheme.Call) scheme.Value {
	_, held := c.options.Entitlements[call.Text(0)]
	text := "(" + call.Name + " " + scheme.Describe(call.Args[0]) + ")"
	c.in.Allocate(len(text))
	return c.leaf(policy.Fixed{Value: held, Text: text})
}

// entitlement gives the program an entitlement's value, which is how the App
// Sandbox chooses its rules. A lone string comes as a list of one, because an
// [Entitlement] does not tell the two apart.
func (c *compiler) entitlement(call scheme.Call) scheme.Value {
	held := c.options.Entitlements[call.Text(0)]
	if len(held.Values) == 0 {
		return held.Flag
	}
	values := make([]scheme.Value, len(held.Values))
	for i, value := range held.Values {
		values[i] = c.in.NewString(value)
	}
	return c.in.NewList(values)
}

// settle returns the result of f if it tests an entitlement's value, and else f.
func (c *compiler) settle(f policy.Filter, entitlement Entitlement) policy.Filter {
	switch f := f.(type) {
	case policy.Fixed:
		if f.Text == valueIsTrue || f.Text == valueIsFalse {
			matches := len(entitlement.Values) == 0 && entitlement.Flag == (f.Text == valueIsTrue)
			return policy.Fixed{Value: matches, Text: "(require-any " + f.Text + ")"}
		}
	case policy.Text:
		if f.Key == entitlementValue {
			return c.testValues(f, entitlement.Values)
		}
	case *policy.Regex:
		if f.Key == entitlementValue {
			return c.testValues(f, entitlement.Values)
		}
	}
	return f
}

// testValues asks the model, so that a value is matched as any other name is.
func (c *compiler) testValues(f policy.Filter, values []string) policy.Filter {
	const op = "job-creation" // any that is denied unless a rule allows it
	text := string(syntax.Filter(f))
	test := Model([]*policy.Rule{{Verdict: policy.Allow, Operation: op, Filter: f}}, "")
	var result policy.Filter = policy.Fixed{Text: text}
	for _, value := range values {
		c.in.Step(100 + len(text)*(1+len(value)))
		decision := test.Decide(op, &policy.Subject{NameKind: entitlementValue, Name: value})
		if decision.Verdict == policy.Allow {
			return policy.Fixed{Value: true, Text: text}
		}
		if decision.Verdict == policy.Unknown {
			result = policy.Opaque{Text: text, Why: decision.Why}
		}
	}
	return result
}

// settled returns a filter for use in a rule.
func (c *compiler) settled(f *filter) policy.Filter {
	if f.valued {
		c.in.Fail("entitlement-value is outside require-entitlement", `write it as (require-entitlement "NAME" (entitlement-value ...))`)
	}
	return f.Filter
}
