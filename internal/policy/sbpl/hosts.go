package sbpl

import (
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// hostList is allow-host and deny-host, which are Sandwitness's own. Each pattern becomes a rule.
func (c *compiler) hostList(call scheme.Call) scheme.Value {
	site := c.in.Site()
	if c.profile.Version == 0 {
		panic(noVersion(site))
	}
	if len(c.scope.filters) > 0 || len(c.scope.modifiers) > 0 {
		c.in.Fail(call.Name+" takes no filter or modifier", "move it out of with-filter or with-modifier")
	}
	verdict := policy.Deny
	if call.Name == "allow-host" {
		verdict = policy.Allow
	}
	patterns := make([]hosts.Pattern, max(1, len(call.Args)))
	for i := range call.Args {
		patterns[i] = c.hostPattern(call.Text(i))
	}
	for _, pattern := range patterns {
		rule := policy.HostRule(verdict, pattern)
		c.in.Allocate(ruleSize + 2*len(rule.Text))
		rule.Pos = position(site)
		rule.EndLine, _ = scheme.Span{Source: site.Source, Start: site.End - 1}.Position()
		c.rules = append(c.rules, rule)
	}
	return true
}

func (c *compiler) hostPattern(text string) hosts.Pattern {
	c.in.Step(len(text))
	pattern, err := hosts.Parse(text)
	// While a parameter is missing the text may hold a placeholder, and the profile is refused already.
	if err != nil && len(c.missing) == 0 {
		c.in.Fail(err.Error(), `a pattern is like "example.org", "*.example.org:443" or "192.0.2.0/24"`)
	}
	return pattern
}
