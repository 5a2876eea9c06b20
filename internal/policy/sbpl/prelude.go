package sbpl

import (
	"maps"
	"path"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// applesFolders are where macOS keeps the profiles that others import.
var applesFolders = []string{"/System/Library/Sandbox/Profiles", "/usr/share/sandbox"}

// IsApplesFile reports whether a file is one of macOS's own profiles, which a user cannot mend.
func IsApplesFile(file string) bool { return slices.Contains(applesFolders, path.Dir(file)) }

// importPath is #f in a profile, and the file's name in an import.
const importPath = "*import-path*"

// stringVariables are the strings that libsandbox defines.
var stringVariables = map[string]string{
	"*target-platform*":               "mac",
	"*sandbox-executable-bundle*":     "com.apple.sandbox.executable",
	"*ios-sandbox-executable*":        "com.apple.sandbox.executable",
	"*ios-sandbox-container*":         "com.apple.sandbox.container",
	"*ios-sandbox-application-group*": "com.apple.sandbox.application-group",
	"*ios-sandbox-system-container*":  "com.apple.sandbox.system-container",
	"*ios-sandbox-system-group*":      "com.apple.sandbox.system-group",
}

// variable returns the value of one of libsandbox's variables, or nil.
func (c *compiler) variable(name string) scheme.Value {
	switch name {
	case importPath:
		return false
	case "*params*":
		return c.allParams()
	case EntitlementsVariable:
		return c.allEntitlements()
	case "*default-import-search-paths*":
		return c.in.NewList([]scheme.Value{c.in.NewString(applesFolders[0]), c.in.NewString(applesFolders[1])})
	}
	if text, ok := stringVariables[name]; ok {
		return c.in.NewString(text)
	}
	return nil
}

// allParams is an association list. Whoever takes it may use any parameter.
func (c *compiler) allParams() scheme.Value {
	c.options.Trial.readsWhole("*params*")
	var entries []scheme.Value
	all := map[string]string{}
	for _, params := range [...]map[string]string{c.fallbacks, c.options.Implicit, c.options.Params} {
		maps.Copy(all, params)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !c.wasAsked(name) {
			c.asked[name] = c.in.Site()
		}
		entries = append(entries, &scheme.Pair{Car: c.in.NewString(name), Cdr: c.in.NewString(all[name])})
	}
	return c.in.NewList(entries)
}

// allEntitlements leaves the variable unbound for a process that has none, as macOS does.
func (c *compiler) allEntitlements() scheme.Value {
	c.options.Trial.readsWhole(EntitlementsVariable)
	if len(c.options.Entitlements) == 0 {
		return nil
	}
	for name := range c.options.Entitlements {
		c.tested[name] = true
	}
	return c.datum(EntitlementsDatum(c.options.Entitlements))
}

// mayCatch lets catch recover from a failure, but not in silence: macOS may not have failed there.
func (c *compiler) mayCatch(failure *scheme.Error) bool {
	if c.again || c.unreadable != nil {
		return false
	}
	c.warn(failure.Span, CaughtError, func() (string, string) {
		return "catch skips the rest of its body, because of this: " + failure.Message, "macOS may not fail here, or may not catch it; test with if or defined? instead"
	})
	return true
}

func (c *compiler) versionCompatible(call scheme.Call) scheme.Value {
	return int64(max(c.profile.Version, 1)) <= call.Int(0)
}
