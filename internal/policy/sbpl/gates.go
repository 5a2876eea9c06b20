package sbpl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// singleValued are the opaque filters on something of which a request has just one. The
// others test flags, of which any number may be set, or constants that may share a number.
var singleValued = []string{
	"syscall-number", "machtrap-number", "kernel-mig-routine", "mac-syscall-number", "fsctl-command", "ioctl-command",
	"fcntl-command", "device-major", "device-minor", "privilege-id", "uid", "host-special-port", "task-special-port",
	"message-number", "message-name", "iokit-method-number", "iokit-trap-number", "necp-client-action",
	"memorystatus-control-command", "iopolicy-type", "codesigning-operation",
}

// meaning says what a call of a filter that the model does not evaluate tests. It goes by the
// values of the arguments, as one spelling may stand for many.
func (c *compiler) meaning(call scheme.Call) *policy.Meaning {
	kind, _, _ := splitFilterName(call.Name)
	takesAnyOf := slices.Contains(singleValued, call.Name) || slices.Contains(opaqueNames, kind) || slices.Contains(extensionFilters, call.Name)
	if !takesAnyOf || len(call.Args) == 0 {
		return &policy.Meaning{Filter: policy.Switch(c.spell(call.Name, call.Args))}
	}
	var gates policy.Any
	for i, arg := range call.Args {
		gates = append(gates, gateOn(call.Name, arg, c.spell(call.Name, call.Args[i:i+1])))
	}
	return &policy.Meaning{Filter: gates}
}

// gateOn is the test of one argument of a filter.
func gateOn(name string, arg scheme.Value, text string) policy.Gate {
	kind, match, isRegex := splitFilterName(name)
	value, isString := arg.(*scheme.String)
	switch {
	case slices.Contains(singleValued, name):
		// A number may be the same as a name, so the two do not exclude each other.
		variable := name + " by name"
		if _, isNumber := arg.(int64); isNumber {
			variable = name + " by number"
		}
		return policy.Gate{Variable: variable, Test: policy.Text{Key: policy.GateKey, Value: text}, Text: text}
	case !isString || value.Text == "" || !slices.Contains(opaqueNames, kind):
		return policy.Switch(text)
	case !isRegex:
		return policy.Gate{Variable: kind, Test: policy.Text{Key: policy.GateKey, Match: match, Value: value.Text}, Text: text}
	}
	regex, err := policy.NewRegex(policy.GateKey, value.Text)
	if err != nil {
		return policy.Switch(text)
	}
	return policy.Gate{Variable: kind, Test: regex, Text: text}
}

// spell writes a call so that two are spelled alike only if their arguments are equal.
func (c *compiler) spell(name string, args []scheme.Value) string {
	words := []string{name}
	for _, arg := range args {
		word := scheme.Describe(arg)
		switch arg := arg.(type) {
		case *scheme.String:
			word = string(syntax.String(arg.Text))
		case *unknown:
			word = arg.spelling
		case *filter:
			c.in.Allocate(arg.size)
			word = string(syntax.Printer{KeepFixed: true}.Filter(arg.Filter))
		case *scheme.Pair, *scheme.Vector:
			if strings.HasSuffix(word, "...") {
				word += fmt.Sprintf("%p", arg) // It was cut short, so it equals only itself.
			}
		}
		c.in.Allocate(leafSize + len(word))
		words = append(words, word)
	}
	return "(" + strings.Join(words, " ") + ")"
}

// The states of an entitlement that is held.
const (
	isTrue  = "true"
	isFalse = "false"
	isList  = "a list"
	// isHeld starts each of the others.
	isHeld = ""
)

// entitlementIs is the gate that tests the state of an entitlement.
func entitlementIs(name, state string) policy.Gate {
	text := fmt.Sprintf("the entitlement %s is %s", syntax.String(name), state)
	if state == isHeld {
		text += "held"
	}
	return policy.Gate{Variable: "entitlement " + name, Test: policy.Text{Key: policy.GateKey, Match: policy.Prefix, Value: state}, Text: text}
}

// entitlementHas is the gate that tests the strings of an entitlement.
func entitlementHas(name string, test policy.Filter) policy.Gate {
	text := fmt.Sprintf("(require-entitlement %s %s)", syntax.String(name), syntax.Filter(test))
	return policy.Gate{Variable: "values of entitlement " + name, Several: true, Test: test, Text: text}
}
