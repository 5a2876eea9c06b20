package sbpl

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// each makes a filter that matches if any one of its arguments does.
func each(one func(c *compiler, call scheme.Call, i int) *filter) filterFunc {
	return func(c *compiler, call scheme.Call) scheme.Value {
		c.needArguments(call)
		parts := make([]*filter, len(call.Args))
		for i := range parts {
			parts[i] = one(c, call, i)
		}
		return c.anyOf(parts)
	}
}

func textFilter(key string, match policy.Match) filterFunc {
	return each(func(c *compiler, call scheme.Call, i int) *filter {
		if flag, ok := call.Args[i].(bool); ok && key == entitlementValue {
			return c.entitlementFlag(flag)
		}
		value := call.Text(i)
		if value == "" && match == policy.Subpath {
			c.in.Fail("empty subpath pattern", "if it comes from a parameter, give that a value")
		}
		return c.withLinuxTerminals(c.textLeaf(key, match, value), value)
	})
}

func (c *compiler) textLeaf(key string, match policy.Match, value string) *filter {
	f := c.leaf(policy.Text{Key: key, Match: match, Value: value})
	f.size += len(value)
	f.valued = key == entitlementValue
	return f
}

func regexFilter(key string) filterFunc {
	return each(func(c *compiler, call scheme.Call, i int) *filter {
		pattern := call.Text(i)
		c.in.Step(len(pattern) / 4)
		c.in.Allocate(128 + len(pattern))
		regex, err := policy.NewRegex(key, pattern)
		if err != nil {
			c.in.Fail("bad regular expression "+scheme.Describe(call.Args[i])+": "+err.Error(), "put a backslash before a character that stands for itself")
		}
		if regex.NeverMatches() {
			c.warn(c.in.Site(), DoubtfulRegex, func() (string, string) {
				return "on macOS a regex with (?:...) or a count such as {2} never matches", "use a plain group, and write out each repeat"
			})
		} else if regex.Doubt() != "" {
			c.warn(c.in.Site(), DoubtfulRegex, func() (string, string) {
				return regex.Doubt() + ", so verdicts that turn on it are unknown", "write the pattern without it"
			})
		}
		f := c.leaf(regex)
		f.size += len(pattern)
		f.valued = key == entitlementValue
		return c.withLinuxTerminals(f, pattern)
	})
}

func (c *compiler) ancestors(call scheme.Call, i int) *filter {
	name := call.Text(i)
	if !path.IsAbs(name) || strings.Trim(name, "/") == "" {
		call.Expected("an absolute path other than /", call.Args[i])
	}
	parts := []*filter{c.textLeaf(policy.PathKey, policy.Literal, "/")}
	name = strings.TrimRight(name, "/")
	if policy.HasPlaceholder(name) {
		// A placeholder stands for any number of folders.
		top := strings.TrimSuffix(name, policy.AfterPlaceholders(name))
		parts = append(parts, c.textLeaf(policy.PathKey, policy.Literal, policy.Placeholder("a folder above "+policy.ShowPlaceholders(top))))
	}
	for end := 1; end < len(name); end++ {
		if name[end] == '/' {
			parts = append(parts, c.textLeaf(policy.PathKey, policy.Literal, name[:end]))
		}
	}
	return c.anyOf(parts)
}

// constantFilter makes a filter whose arguments are members of a set. One that the set lacks cannot be evaluated.
func constantFilter(set *constantSet, filterFor func(name string) policy.Filter) filterFunc {
	return each(func(c *compiler, call scheme.Call, i int) *filter {
		if name, known := c.constant(call, i, set); known {
			return c.leaf(filterFor(name))
		}
		return c.opaque(call)
	})
}

func vnodeType(name string) policy.Filter {
	return policy.VnodeIs{Vnode: policy.RegularFile + policy.Vnode(vnodeTypes.number(name))}
}

func target(name string) policy.Filter { return policy.Target{Name: name} }

// extension is false until a token is consumed, which [policy.Policy.Holding] follows. On Linux, two
// names stand for what the sandbox itself made, and others for a [policy.Scope] or a [policy.Finding].
func (c *compiler) extension(call scheme.Call) scheme.Value {
	var parts []*filter
	var classes []string
	for i := range call.Args {
		name := call.Text(i)
		if policy.IsIssuable(name) && call.Name == "extension" {
			classes = append(classes, name)
		}
		if slices.Contains(policy.Scopes(), policy.Scope(name)) && call.Name == "extension" && c.options.OS == "linux" {
			parts = append(parts, c.leaf(policy.Scope(name)))
		}
		for _, own := range [...]policy.Own{{}, {TerminalsOnly: true}} {
			if name == own.Extension() && call.Name == "extension" && c.options.OS == "linux" {
				parts = append(parts, c.leaf(own))
			}
		}
		found := policy.Finding(name)
		if (found == policy.Smuggles || found == policy.HarmlessToGit) && call.Name == "extension" && c.options.OS == "linux" {
			parts = append(parts, c.leaf(found))
		}
	}
	if len(parts) == 0 || len(parts) < len(call.Args) {
		meaning := c.meaning(call)
		meaning.Classes = classes
		parts = append(parts, c.leaf(policy.Fixed{Text: c.text(c.in.Site()), Meaning: meaning}))
	}
	return c.anyOf(parts)
}

// opaqueFilter takes any arguments: its constants are too many to list.
func (c *compiler) opaqueFilter(call scheme.Call) scheme.Value {
	c.acceptAll(call.Args)
	return c.opaque(call)
}

func (c *compiler) acceptAll(args []scheme.Value) {
	for _, arg := range args {
		switch arg := arg.(type) {
		case *unknown:
			arg.accepted = true
		case scheme.Absent:
			c.Missing(arg.Name)
		}
	}
}

func (c *compiler) opaque(call scheme.Call) *filter {
	why := "the model cannot evaluate this " + call.Name + " filter"
	return c.leaf(policy.Opaque{Text: c.text(c.in.Site()), Why: why, Meaning: c.meaning(call)})
}
