package sbpl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// A procedure is a name that SBPL adds to Scheme.
type procedure struct {
	name     string
	min, max int
	run      func(c *compiler, call scheme.Call) scheme.Value
	// syntax leaves the arguments unevaluated.
	syntax bool
}

// finalizer is called after the last source. Profiles replace it to put rules last.
const finalizer = "%finalize"

// directives is a function because a variable could not refer to code that
// refers back to it. An array, unlike a slice, is returned without an allocation.
func directives() [35]procedure {
	return [...]procedure{
		{name: "version", min: 1, max: 1, run: (*compiler).version},
		{name: "allow", max: scheme.Many, run: func(c *compiler, call scheme.Call) scheme.Value { return c.rule(call, policy.Allow) }},
		{name: "deny", max: scheme.Many, run: func(c *compiler, call scheme.Call) scheme.Value { return c.rule(call, policy.Deny) }},
		{name: "allow-host", max: scheme.Many, run: (*compiler).hostList},
		{name: "deny-host", max: scheme.Many, run: (*compiler).hostList},
		{name: "param", min: 1, max: 1, run: (*compiler).param},
		{name: "getenv", min: 1, max: 1, run: (*compiler).param},
		{name: "import", min: 1, max: 1, run: (*compiler).importFile},
		{name: "require-all", max: scheme.Many, run: (*compiler).require},
		{name: "require-any", max: scheme.Many, run: (*compiler).require},
		{name: "require-not", min: 1, max: 1, run: (*compiler).requireNot},
		{name: "require-entitlement", min: 1, max: scheme.Many, run: (*compiler).requireEntitlement},
		{name: "%entitlement-is-bool-true", min: 1, max: 1, run: (*compiler).requireEntitlement},
		{name: "%entitlement-is-present", min: 1, max: 1, run: (*compiler).entitlementPresent},
		{name: "entitlement", min: 1, max: 1, run: (*compiler).entitlement},
		{name: "with-operations", min: 1, max: scheme.Many, run: (*compiler).withOperations, syntax: true},
		{name: "with", min: 1, max: scheme.Many, run: (*compiler).with},
		{name: "with-filter", min: 1, max: scheme.Many, run: (*compiler).withFilter, syntax: true},
		{name: "with-modifier", min: 1, max: scheme.Many, run: (*compiler).withModifier, syntax: true},
		// Its rules are about messages on a connection, which the model has no subject for.
		{name: "apply-message-filter", max: scheme.Many, run: (*compiler).messageFilter, syntax: true},
		{name: "regex-quote", min: 1, max: 1, run: regexQuote},
		{name: "trace", min: 1, max: 1, run: (*compiler).trace},
		{name: "debug", max: scheme.Many, run: noEffect, syntax: true},
		{name: "disable-full-symbolication", run: noEffect},
		{name: "disable-callouts", run: noEffect},
		{name: "eliminate-duplicate-rules", run: noEffect},
		{name: "record", min: 1, max: 1, run: noEffect},
		{name: finalizer, run: noEffect},
		{name: "sbpl-version-compatible?", min: 1, max: 1, run: (*compiler).versionCompatible},
		{name: "sbpl-operation-eqv?", min: 2, max: 2, run: func(_ *compiler, call scheme.Call) scheme.Value { return call.Args[0] == call.Args[1] }},
		{name: "sbpl-operation?", min: 1, max: 1, run: isA[policy.Operation]},
		{name: "sbpl-filter?", min: 1, max: 1, run: isA[*filter]},
		{name: "sbpl-modifier?", min: 1, max: 1, run: isA[*modifier]},
		{name: "_IO", min: 2, max: 2, run: ioctlNumber},
		{name: "syscall-group", max: scheme.Many, run: (*compiler).opaqueFilter, syntax: true},
	}
}

func findProcedure(name string) (procedure, bool) {
	for _, p := range directives() {
		if p.name == name {
			return p, true
		}
	}
	p := findFilter(name)
	p.name, p.max = name, scheme.Many
	return p, p.run != nil
}

func procedureNames() []string {
	var names []string
	directives, filters := directives(), filters()
	for _, p := range slices.Concat(directives[:], filters[:]) {
		names = append(names, p.name)
	}
	for _, kind := range slices.Concat(nameKinds, opaqueNames) {
		names = append(names, kind, kind+"-prefix", kind+"-regex")
	}
	return slices.Concat(names, extensionFilters, opaqueFilters)
}

func (c *compiler) bind(p procedure) scheme.Value {
	bound := &scheme.Builtin{Name: p.name, Min: p.min, Max: p.max, Run: func(call scheme.Call) scheme.Value { return p.run(c, call) }}
	if p.syntax {
		return (*scheme.Syntax)(bound)
	}
	return bound
}

func noEffect(*compiler, scheme.Call) scheme.Value { return true }

func isA[T any](_ *compiler, call scheme.Call) scheme.Value {
	_, ok := call.Args[0].(T)
	return ok
}

// version may be repeated, as fragments and imports each state theirs.
func (c *compiler) version(call scheme.Call) scheme.Value {
	version := call.Int(0)
	if version < 1 || version > 3 {
		c.in.Fail(fmt.Sprintf("unsupported version %d", version), "versions 1, 2 and 3 exist; most profiles use (version 1)")
	}
	if c.profile.Version != 0 && len(c.open) > 1 {
		return true // An import does not change the profile's version.
	}
	c.profile.Version = cmp.Or(c.profile.Version, int(version))
	if version > 1 {
		c.warn(c.in.Site(), NewerVersion, func() (string, string) {
			return fmt.Sprintf("version %d is evaluated as version 1", version), "on macOS it also gates system calls and lacks some old names"
		})
	}
	return true
}

func (c *compiler) trace(call scheme.Call) scheme.Value {
	c.profile.Trace = call.Text(0)
	return true
}

func regexQuote(c *compiler, call scheme.Call) scheme.Value {
	text := call.Text(0)
	c.in.Allocate(2 * len(text))
	return c.in.NewString(syntax.QuoteRegex(text))
}

// ioctlNumber makes an ioctl or fsctl command from its group letter and number.
func ioctlNumber(_ *compiler, call scheme.Call) scheme.Value {
	group := call.Text(0)
	if group == "" {
		call.Expected("a letter", call.Args[0])
	}
	return int64(group[0])<<8 + call.Int(1)
}
