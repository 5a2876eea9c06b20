package sbpl

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

const (
	leafSize = 64
	// maxFilterSize stops the count of a filter that doubles from overflowing.
	maxFilterSize = 1 << 30
)

// A filter is a policy.Filter as a Scheme value.
type filter struct {
	policy.Filter
	// size is in bytes, counting a shared part once for each use.
	size, depth int
	// valued is set while it holds an entitlement-value that no
	// require-entitlement has settled.
	valued bool
}

func (*filter) String() string { return "a filter" }

func (c *compiler) leaf(f policy.Filter) *filter {
	c.in.Allocate(leafSize)
	return &filter{Filter: f, size: leafSize}
}

// wrap returns f, which is made of parts.
func (c *compiler) wrap(f policy.Filter, parts ...*filter) *filter {
	c.in.Allocate(leafSize + 16*len(parts))
	whole := &filter{Filter: f, size: leafSize}
	for _, part := range parts {
		whole.size = min(whole.size+part.size, maxFilterSize)
		whole.depth = max(whole.depth, part.depth+1)
		whole.valued = whole.valued || part.valued
	}
	if whole.depth > scheme.MaxNesting {
		c.exceed(fmt.Sprintf("filter nesting exceeds the limit of %d levels", scheme.MaxNesting), "join a list of filters with (apply require-any ...)")
	}
	return whole
}

func unwrap(parts []*filter) []policy.Filter {
	filters := make([]policy.Filter, len(parts))
	for i, part := range parts {
		filters[i] = part.Filter
	}
	return filters
}

func (c *compiler) anyOf(parts []*filter) *filter {
	if len(parts) == 1 {
		return parts[0]
	}
	return c.wrap(policy.Any(unwrap(parts)), parts...)
}

func (c *compiler) allOf(parts []*filter) *filter {
	if len(parts) == 1 {
		return parts[0]
	}
	return c.wrap(policy.All(unwrap(parts)), parts...)
}

func (c *compiler) filterArgument(call scheme.Call, arg scheme.Value) *filter {
	switch arg := arg.(type) {
	case *filter:
		return arg
	case *unknown:
		return c.unknownFilter(arg)
	case *scheme.String:
		c.in.Fail(call.Name+": expected a filter, got the string "+scheme.Describe(arg), "wrap it in (literal ...) or (subpath ...)")
	case *scheme.Pair:
		c.in.Fail(call.Name+": expected a filter, got a list", "join its filters with (apply require-any ...)")
	case scheme.Absent:
		// As in (and (param "DIR") (subpath ...)), which macOS refuses without DIR.
		return c.leaf(policy.Text{Key: policy.PathKey, Value: c.Missing(arg.Name)})
	}
	call.Expected("a filter", arg)
	return nil
}

func (c *compiler) filterArguments(call scheme.Call, args []scheme.Value) []*filter {
	parts := make([]*filter, len(args))
	for i, arg := range args {
		parts[i] = c.filterArgument(call, arg)
	}
	return parts
}

// require is require-all and require-any.
func (c *compiler) require(call scheme.Call) scheme.Value {
	c.needArguments(call)
	parts := c.filterArguments(call, call.Args)
	if call.Name == "require-all" {
		return c.allOf(parts)
	}
	return c.anyOf(parts)
}

func (c *compiler) requireNot(call scheme.Call) scheme.Value {
	part := c.filterArgument(call, call.Args[0])
	return c.wrap(policy.Not{Filter: part.Filter}, part)
}

// needArguments refuses a filter that was given nothing to test, as macOS does.
func (c *compiler) needArguments(call scheme.Call) {
	if len(call.Args) == 0 {
		c.in.Fail(call.Name+" requires at least one argument", "if it is applied to a list that may be empty, guard the rule with (unless (null? ...) ...)")
	}
}
