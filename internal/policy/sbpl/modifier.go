package sbpl

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// A modifierKind is the value of a modifier's name.
type modifierKind struct {
	name string
	// only is "allow" or "deny" for a modifier that the other refuses.
	only string
	// argument reads the one argument, if it takes one.
	argument func(c *compiler, call scheme.Call) string
	// set is nil for a modifier that has no effect on the model.
	set func(m *policy.Modifiers, argument string)
}

func (k *modifierKind) String() string { return "the modifier " + k.name }

// A modifier is the value of (with ...).
type modifier struct {
	kind     *modifierKind
	argument string
}

func (*modifier) String() string { return "a modifier" }

var modifierKinds = []modifierKind{
	{name: "report", only: "allow", set: func(m *policy.Modifiers, _ string) { m.Report = true }},
	{name: "no-report", only: "deny", set: setNoLog},
	{name: "no-log", only: "deny", set: setNoLog},
	{name: "no-sandbox", only: "allow", set: setNoSandbox},
	{name: "no-profile", only: "allow", set: setNoSandbox},
	{name: "send-signal", argument: member(signals), set: func(m *policy.Modifiers, name string) { m.Signal = name }},
	{name: "errno", only: "deny", argument: member(errnos), set: func(m *policy.Modifiers, name string) { m.Errno = name }},
	{
		name:     "message",
		argument: func(_ *compiler, call scheme.Call) string { return call.Text(1) },
		set:      func(m *policy.Modifiers, text string) { m.Message = text },
	},
	{name: "termination", set: func(m *policy.Modifiers, _ string) { m.Signal = "SIGKILL" }},
	{name: "telemetry"},
	{name: "telemetry-backtrace"},
	{name: "no-callout"},
	{name: "no-symbolication"},
	{name: "partial-symbolication"},
	{name: "rootless-modifier"},
}

func setNoLog(m *policy.Modifiers, _ string)     { m.NoLog = true }
func setNoSandbox(m *policy.Modifiers, _ string) { m.NoSandbox = true }

func member(set *constantSet) func(*compiler, scheme.Call) string {
	return func(c *compiler, call scheme.Call) string {
		if name, known := c.constant(call, 1, set); known {
			return name
		}
		return ""
	}
}

func inertModifier(*compiler, scheme.Call) scheme.Value { return &modifier{kind: &modifierKind{}} }

func (c *compiler) messageFilter(scheme.Call) scheme.Value {
	site := c.in.Site()
	size := int(site.End - site.Start)
	c.in.Step(size / 8)
	c.in.Allocate(size)
	kind := &modifierKind{set: func(m *policy.Modifiers, text string) { m.MessageFilter += text }}
	return &modifier{kind, site.OneLine(size)}
}

func (c *compiler) with(call scheme.Call) scheme.Value {
	c.in.Allocate(leafSize)
	if u, ok := call.Args[0].(*unknown); ok {
		c.acceptAll(call.Args)
		c.warn(u.at, UnknownModifier, func() (string, string) {
			var names []string
			for _, kind := range modifierKinds {
				names = append(names, kind.name)
			}
			return "unknown modifier " + u.name + ", which has no effect here", suggest(u.name, names, "a newer macOS may have it")
		})
		return inertModifier(c, call)
	}
	kind, ok := call.Args[0].(*modifierKind)
	switch {
	case !ok:
		call.Expected("the name of a modifier", call.Args[0])
	case kind.argument == nil && len(call.Args) > 1:
		c.in.Fail("the modifier "+kind.name+" takes no argument", "write one (with ...) for each modifier")
	case kind.argument != nil && len(call.Args) != 2:
		c.in.Fail("the modifier "+kind.name+" takes one argument", "write it as (with "+kind.name+" VALUE)")
	case kind.argument != nil:
		return &modifier{kind, kind.argument(c, call)}
	}
	return &modifier{kind: kind}
}

func (c *compiler) modify(rule *policy.Rule, ops []policy.Operation, m *modifier) {
	if m.kind.only != "" && m.kind.only != rule.Verdict.String() {
		c.in.Fail("the modifier "+m.kind.name+" applies only to "+m.kind.only+" rules", "remove it")
	}
	if m.kind.set != nil {
		m.kind.set(&rule.Modifiers, m.argument)
	}
	notExec := func(op policy.Operation) bool { return !strings.HasPrefix(string(op), "process-exec") }
	c.in.Step(len(ops))
	if rule.Modifiers.NoSandbox && slices.ContainsFunc(ops, notExec) {
		c.in.Fail("the modifier "+m.kind.name+" applies only to process-exec", "give process-exec a rule of its own")
	}
}
