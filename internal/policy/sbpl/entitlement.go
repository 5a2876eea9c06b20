package sbpl

import (
	"cmp"
	"slices"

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

// A holding is what is known of one of the process's entitlements.
type holding struct {
	Entitlement
	name string
	// settled is set if the options or the trial say whether it is held.
	held, settled bool
}

func (c *compiler) holding(name string) holding {
	c.tested[name] = true
	if trial := c.options.Trial; trial != nil {
		if entitlement, ok := trial.Entitlements[name]; ok {
			return holding{*cmp.Or(entitlement, &Entitlement{}), name, entitlement != nil, true}
		}
	}
	entitlement, held := c.options.Entitlements[name]
	return holding{entitlement, name, held, held}
}

// is returns the filter that tests for a state, whose result for this process is value.
func (h holding) is(state string, value bool, text string) policy.Fixed {
	f := policy.Fixed{Value: value, Text: text}
	if !h.settled {
		f.Meaning = &policy.Meaning{Filter: entitlementIs(h.name, state)}
	}
	return f
}

func (c *compiler) requireEntitlement(call scheme.Call) scheme.Value {
	h := c.holding(call.Text(0))
	text := "(require-entitlement " + scheme.Describe(call.Args[0]) + ")"
	c.in.Allocate(len(text) + 2*len(h.name))
	if len(call.Args) == 1 {
		return c.leaf(h.is(isTrue, h.Flag, text))
	}
	test := c.anyOf(c.filterArguments(call, call.Args[1:]))
	guard := h.is(isTrue, h.Flag, text)
	if test.valued {
		guard = h.is(isHeld, h.held, text)
	}
	c.in.Allocate(test.size)
	result := policy.Rewrite(test.Filter, func(f policy.Filter) policy.Filter { return c.settle(f, h) })
	settled := &filter{Filter: result, size: test.size, depth: test.depth}
	return c.allOf([]*filter{c.leaf(guard), settled})
}

func (c *compiler) entitlementPresent(call scheme.Call) scheme.Value {
	h := c.holding(call.Text(0))
	text := "(" + call.Name + " " + scheme.Describe(call.Args[0]) + ")"
	c.in.Allocate(len(text) + 2*len(h.name))
	return c.leaf(h.is(isHeld, h.held, text))
}

// entitlement gives the program an entitlement's value, which is how the App
// Sandbox chooses its rules. A lone string comes as a list of one.
func (c *compiler) entitlement(call scheme.Call) scheme.Value {
	held := c.holding(call.Text(0))
	_, given := c.options.Entitlements[held.name]
	if trial := c.options.Trial; trial != nil && !given && !slices.Contains(trial.EntitlementsAsked, held.name) {
		c.in.Step(len(trial.EntitlementsAsked))
		trial.EntitlementsAsked = append(trial.EntitlementsAsked, held.name)
	}
	if len(held.Values) == 0 {
		return c.datum(held.datum())
	}
	values := make([]scheme.Value, len(held.Values))
	for i, value := range held.Values {
		values[i] = c.in.NewString(value)
	}
	list := c.in.NewList(values)
	c.options.Trial.gave(held.name, list)
	return list
}

// settle returns the result of f if it tests an entitlement's value, and else f.
func (c *compiler) settle(f policy.Filter, h holding) policy.Filter {
	if flag, ok := f.(policy.Fixed); ok && (flag.Text == valueIsTrue || flag.Text == valueIsFalse) {
		c.in.Allocate(2 * len(h.name))
		state := isFalse
		if flag.Text == valueIsTrue {
			state = isTrue
		}
		return h.is(state, len(h.Values) == 0 && h.JSON == "" && h.Flag == (state == isTrue), "(require-any "+flag.Text+")")
	}
	if key, _ := policy.KeyAndStart(f); key != entitlementValue {
		return f
	}
	c.in.Allocate(4 * len(h.name))
	known := slices.DeleteFunc(slices.Clone(h.Values), policy.HasPlaceholder)
	result := c.testValues(f, known)
	switch fixed, isFixed := result.(policy.Fixed); {
	case !isFixed || fixed.Value:
	case !h.settled:
		fixed.Meaning = &policy.Meaning{Filter: policy.All{entitlementIs(h.name, isList), entitlementHas(h.name, f)}}
		return fixed
	case len(known) < len(h.Values):
		fixed.Meaning = &policy.Meaning{Filter: entitlementHas(h.name, f)}
		return fixed
	}
	return result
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
