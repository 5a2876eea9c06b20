package sbpl

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

const ruleSize = 176

// A scope holds what with-operations, with-filter and with-modifier add to the
// rules inside them.
type scope struct {
	operations []policy.Operation
	filters    []*filter
	modifiers  []*modifier
}

// rule is allow and deny.
func (c *compiler) rule(call scheme.Call, verdict policy.Verdict) scheme.Value {
	site := c.in.Site()
	if c.profile.Version == 0 {
		panic(noVersion(site))
	}
	ops, parts := c.ruleArguments(call)
	if len(ops) == 0 {
		c.in.Fail(call.Name+": no operation is named", "write it as ("+call.Name+" OPERATION FILTER...)")
	}
	rule := policy.Rule{Verdict: verdict, Pos: position(site), Text: c.text(site)}
	rule.EndLine, _ = scheme.Span{Source: site.Source, Start: site.End - 1}.Position()
	c.in.Step(len(c.scope.modifiers))
	for _, m := range slices.Concat(c.scope.modifiers, parts.modifiers) {
		c.modify(&rule, ops, m)
	}
	filters := slices.Clip(c.scope.filters)
	if len(parts.filters) > 0 {
		filters = append(filters, c.anyOf(parts.filters))
	} else if strings.HasPrefix(rule.Text, "(apply ") {
		c.warn(site, EmptyFilter, func() (string, string) {
			verbs := [...]string{policy.Allow: "allows", policy.Deny: "denies"}
			return "the list of filters is empty, so the rule is not narrowed: it " + verbs[verdict] + " everything",
				"guard it with (unless (null? ...) ...)"
		})
	}
	size := 0
	if len(filters) > 0 {
		combined := c.allOf(filters)
		rule.Filter, size = c.settled(combined), combined.size
	}
	for _, op := range ops {
		// Filters may share parts, but whoever walks a rule pays for each use.
		c.in.Allocate(ruleSize + size)
		one := rule
		one.Operation = op
		c.rules = append(c.rules, &one)
	}
	return true
}

func (c *compiler) ruleArguments(call scheme.Call) (ops []policy.Operation, parts scope) {
	c.in.Step(len(c.scope.operations))
	ops = slices.Clone(c.scope.operations)
	lastOperation := 0
	for i, arg := range call.Args {
		if _, ok := arg.(policy.Operation); ok {
			lastOperation = i
		}
	}
	for i, arg := range call.Args {
		switch arg := arg.(type) {
		case policy.Operation:
			ops = append(ops, arg)
		case *modifier:
			parts.modifiers = append(parts.modifiers, arg)
		case *unknown:
			mayBeOperation := !arg.called && len(parts.filters) == 0
			mustBeOperation := len(ops) == 0 || i < lastOperation
			if mayBeOperation && (mustBeOperation || c.looksLikeOperation(arg.name)) {
				ops = append(ops, c.unknownOperation(arg))
			} else {
				parts.filters = append(parts.filters, c.unknownFilter(arg))
			}
		default:
			parts.filters = append(parts.filters, c.filterArgument(call, arg))
		}
	}
	return ops, parts
}

func (c *compiler) withOperations(call scheme.Call) scheme.Value {
	inner := c.scope
	for _, item := range c.in.Items(call.Eval(0)) {
		c.in.Allocate(leafSize)
		switch item := item.(type) {
		case policy.Operation:
			inner.operations = append(inner.operations, item)
		case *unknown:
			inner.operations = append(inner.operations, c.unknownOperation(item))
		default:
			call.Expected("an operation", item)
		}
	}
	return c.within(inner, call)
}

func (c *compiler) withFilter(call scheme.Call) scheme.Value {
	inner := c.scope
	inner.filters = append(inner.filters, c.filterArgument(call, call.Eval(0)))
	return c.within(inner, call)
}

func (c *compiler) withModifier(call scheme.Call) scheme.Value {
	value := call.Eval(0)
	m, ok := value.(*modifier)
	if !ok {
		call.Expected("a modifier, such as (with report)", value)
	}
	inner := c.scope
	inner.modifiers = append(inner.modifiers, m)
	return c.within(inner, call)
}

func (c *compiler) within(inner scope, call scheme.Call) scheme.Value {
	outer := c.scope
	c.scope = inner
	defer func() { c.scope = outer }()
	for i := 1; i < len(call.Args); i++ {
		c.discard(call.Eval(i))
	}
	return true
}
