package sbpl

import (
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

func (c *compiler) lookupParam(name string) (string, bool) {
	for _, params := range [...]map[string]string{c.options.Params, c.options.Implicit, c.fallbacks} {
		if value, ok := params[name]; ok {
			return value, true
		}
	}
	return "", false
}

func (c *compiler) param(call scheme.Call) scheme.Value {
	name := call.Text(0)
	if !c.asked[name] {
		c.in.Allocate(128 + len(name))
		c.asked[name] = true
	}
	if value, ok := c.lookupParam(name); ok {
		return c.in.NewString(value)
	}
	return scheme.Absent{Name: name}
}

// Missing implements [scheme.Host]. It is called exactly where macOS would stop
// with a type error, which is what makes a parameter required.
func (c *compiler) Missing(name string) string {
	if value, ok := c.options.Fallbacks[name]; ok {
		// Starting over keeps the profile from seeing it both absent and present.
		c.fallbacks[name] = value
		c.again = true
		c.in.Fail("starting over with a fallback", "")
	}
	if len(c.missing) == 0 {
		c.firstMissing = c.in.Site()
	}
	c.in.Step(len(name) / 64)
	c.missing[name] = true
	return "/missing"
}

func (c *compiler) reportParams(profile *Profile) {
	profile.Params = make(map[string]string, len(c.options.Params))
	maps.Copy(profile.Params, c.options.Params)
	for name := range c.asked {
		if value, ok := c.lookupParam(name); ok {
			profile.Params[name] = value
		} else {
			profile.ParamsOptional = append(profile.ParamsOptional, name)
		}
	}
	for name := range c.options.Params {
		if _, implicit := c.options.Implicit[name]; !implicit && !c.asked[name] {
			profile.ParamsUnused = append(profile.ParamsUnused, name)
		}
	}
	slices.Sort(profile.ParamsOptional)
	slices.Sort(profile.ParamsUnused)
}
