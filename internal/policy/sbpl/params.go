package sbpl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

func (c *compiler) lookupParam(name string) (string, bool) {
	if trial := c.options.Trial; trial != nil {
		if value, ok := trial.Params[name]; ok {
			return value, true
		}
	}
	for _, params := range [...]map[string]string{c.options.Params, c.options.Implicit, c.fallbacks} {
		if value, ok := params[name]; ok {
			return value, true
		}
	}
	return "", false
}

func (c *compiler) param(call scheme.Call) scheme.Value {
	name := call.Text(0)
	if !c.wasAsked(name) {
		c.in.Allocate(128 + len(name))
		c.asked[name] = c.in.Site()
	}
	if !IsBuiltin(c.in.Site().Source.Name) || !IsBuiltin(c.open[len(c.open)-1]) {
		c.askedByUser[name] = true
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
	if c.failure != nil {
		return "/missing" // The earlier fault may be why.
	}
	if len(c.missing) == 0 {
		c.firstMissing = c.in.Site()
	}
	c.in.Step(len(name) / 64)
	c.missing[name] = true
	return "/missing"
}

func (c *compiler) wasAsked(name string) bool {
	_, asked := c.asked[name]
	return asked
}

// checkUnusedParams looks for a parameter that was given in vain, while one that was asked for was not
// given. The profile would go without that one, or with a fallback in its place. A slip is an error.
func (c *compiler) checkUnusedParams() {
	var wanted, unused []string
	for name := range c.asked {
		if _, given := c.options.Params[name]; !given {
			wanted = append(wanted, name)
		}
	}
	if len(wanted) == 0 || len(c.missing) > 0 {
		return
	}
	for given := range c.options.Params {
		if _, implicit := c.options.Implicit[given]; !implicit && !c.wasAsked(given) && !c.mentions(given) {
			unused = append(unused, given)
		}
	}
	if len(unused) == 0 || c.ignoresUnusedParams() {
		return
	}
	slices.Sort(wanted)
	slices.Sort(unused)
	for _, given := range unused {
		c.in.Step(len(wanted))
		if meant := spelling.Slip(given, wanted); meant != "" {
			c.mistyped = given
			panic(&scheme.Error{
				Span:    c.asked[meant],
				Message: fmt.Sprintf("the parameter %s is given and never used, while %s is asked for and not given", given, meant),
				Hint:    fmt.Sprintf("did you mean %s? If not, leave %s out, or %s", meant, given, keepUnusedParams),
			})
		}
	}
	c.warnOfUnusedParams(unused, wanted)
}

const keepUnusedParams = `put "; ` + syntax.Ignore + " " + UnusedParam + `" anywhere in the profile`

func (c *compiler) warnOfUnusedParams(unused, wanted []string) {
	// Launchers give HOME and the like to every profile, and the compiler itself reads IMPORT_DIR.
	unused = slices.DeleteFunc(unused, func(name string) bool {
		_, isUsual := c.options.Fallbacks[name]
		return isUsual || name == "IMPORT_DIR"
	})
	unset := slices.DeleteFunc(wanted, func(name string) bool {
		_, hasValue := c.lookupParam(name)
		return hasValue || !c.askedByUser[name] || IsStandIn(position(c.asked[name]).File)
	})
	if len(unused) == 0 || len(unset) == 0 {
		return
	}
	c.warn(c.asked[unset[0]], UnusedParam, func() (string, string) {
		return fmt.Sprintf("%s given and never used, while %s asked for and not given", subjectOf(unused), subjectOf(unset)),
			"give the name that the profile asks for, or " + keepUnusedParams
	})
}

// subjectOf starts a sentence about parameters.
func subjectOf(names []string) string {
	if len(names) == 1 {
		return fmt.Sprintf("the parameter %.200s is", names[0])
	}
	return fmt.Sprintf("the parameters %.200s are", strings.Join(names, ", "))
}

// ignoresUnusedParams looks in every file, as a parameter that is never asked for has no line.
func (c *compiler) ignoresUnusedParams() bool {
	for _, text := range c.profile.Texts {
		if slices.Contains(syntax.IgnoredAnywhere(text), UnusedParam) {
			return true
		}
	}
	return false
}

// mentions reports whether the profile names a parameter, as in a branch that was not taken or in a constant.
func (c *compiler) mentions(name string) bool {
	for _, text := range c.profile.Texts {
		c.in.Step(len(text) / 256)
		if strings.Contains(text, string(syntax.String(name))) {
			return true
		}
	}
	return false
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
		if _, implicit := c.options.Implicit[name]; !implicit && !c.wasAsked(name) {
			profile.ParamsUnused = append(profile.ParamsUnused, name)
		}
	}
	slices.Sort(profile.ParamsOptional)
	slices.Sort(profile.ParamsUnused)
}
