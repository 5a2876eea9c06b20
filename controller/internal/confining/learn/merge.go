package learn

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// merge adds rules to a profile. They go before its denials, which therefore beat them wherever the
// program is started. It also returns the accesses that the new rules are meant to allow.
func (f *folding) merge(name, old string) (text string, wanted []access, err error) {
	base, err := compile(name, old, f.Places)
	if err != nil {
		return "", nil, err
	}
	limits, err := compile(name, old+"\n(allow default)", f.Places)
	if err != nil {
		return "", nil, err
	}
	f.outranked = limits
	peers, rest := f.run.splitByHostList(base)
	for _, a := range rest {
		switch {
		case a.isAllowedBy(base):
		case !a.isAllowedBy(limits):
			f.run.note("left out %s, which is denied by %s", a, cite(limits.Decide(a.operation, &a.subject).Rule))
		default:
			wanted = append(wanted, a)
		}
	}
	list, listed := f.run.hostList(peers, base, limits)
	text, err = insert(name, old, f.body(wanted), f.Places)
	if list != "" {
		text = syntax.Append(text) + list // In a host list, order does not count.
	}
	return text, append(wanted, listed...), err
}

// cite names a rule. A line's number would change as the profile is written.
func cite(rule *policy.Rule) string {
	if sbpl.IsBuiltin(rule.Pos.File) {
		return rule.Pos.File
	}
	return rule.Text
}

// outrankedDenials returns the user's denials that an allow of an operation beats wherever it stands.
// They are those of a wider operation, as file* is to file-read*.
func (f *folding) outrankedDenials(operation policy.Operation) (rules []*policy.Rule) {
	if f.outranked == nil {
		return nil
	}
	for _, rule := range f.outranked.Deciders(operation) {
		isWider := rule.Operation != operation && rule.Filter != nil && rule.Pos.Line != 0
		// The built-in profiles let any path be looked at.
		isHarmless := operation == looking.operation && sbpl.IsBuiltin(rule.Pos.File)
		if rule.Verdict != policy.Allow && isWider && !isHarmless {
			rules = append(rules, rule)
		}
	}
	return rules
}

// nothingDeniedBelow reports whether an allow of an operation on all below dir leaves every denial in force.
func (f *folding) nothingDeniedBelow(operation policy.Operation, dir string) bool {
	rules := []*policy.Rule{{Verdict: policy.Allow, Operation: "default"}}
	for _, rule := range f.outrankedDenials(operation) {
		// Coverage is asked of an action, and any will do for testing the filters.
		rules = append(rules, &policy.Rule{Verdict: policy.Deny, Operation: "file-read-data", Filter: rule.Filter})
	}
	if len(rules) == 1 {
		return true
	}
	model := f.outranked.WithRules(rules)
	return model.CoversBelow(policy.Read, dir) == policy.Always && model.Judge(policy.Read, &policy.Subject{Path: dir}).Verdict == policy.Allow
}

// insert puts rules in a profile, and defines no name that the profile can see. They stand bare if the
// profile gives their names the usual meanings. If not, they get a scope with their own definitions.
func insert(name, old, rules string, places Places) (string, error) {
	if rules == "" {
		return old, nil
	}
	before, after := cutBeforeDenials(old)
	definitions, err := definitionsFor(rules)
	if err != nil {
		return "", err
	}
	bare := syntax.Append(before) + rules + after
	if definitions == "" {
		return bare, nil
	}
	inner := strings.ReplaceAll(strings.TrimSpace(definitions+rules), "\n", "\n  ")
	scoped := syntax.Append(before, "", syntax.Comment("Added by learn. These names hold only inside the let")) +
		"(let ()\n  " + strings.ReplaceAll(inner, "\n  \n", "\n\n") + ")\n" + after
	want, err := compile(name, scoped, places)
	if err != nil {
		return "", fmt.Errorf("cannot add rules to %s: %w", name, err)
	}
	isSame := func(a, b *policy.Rule) bool { return syntax.Filter(a.Filter) == syntax.Filter(b.Filter) }
	if got, err := compile(name, bare, places); err == nil && strings.Contains(before, string(importOf("learned"))) && slices.EqualFunc(got.Rules(), want.Rules(), isSame) {
		return bare, nil
	}
	return scoped, nil
}

// cutBeforeDenials splits a profile after the forms at its start that can deny nothing but the default.
func cutBeforeDenials(profile string) (before, after string) {
	harmless := regexp.MustCompile(`^\(\s*(version\s|allow(-host)?\s|deny\s+default\s*[()]|import\s+"(system\.sb|builtin:common/learned)")`)
	cut, at := 0, 0
	for _, form := range syntax.Forms(profile) {
		at += strings.Index(profile[at:], string(form)) + len(form)
		if harmless.MatchString(string(form)) {
			cut = at
		} else if form[0] != ';' && form[0] != '#' {
			break
		}
	}
	if cut == 0 {
		// Buckle Up's line has to stay the first.
		first := regexp.MustCompile(`^[;#][:!].*\n`).FindString(profile)
		return first + "(version 1)\n", profile[len(first):]
	}
	cut += len(regexp.MustCompile(`^[ \t]*(;.*)?\r?\n`).FindString(profile[cut:]))
	return profile[:cut], profile[cut:]
}

// definitionsFor returns the definitions in builtin:common/learned that some rules need.
func definitionsFor(rules string) (string, error) {
	part, err := load.Builtin(sbpl.BuiltinPrefix + "common/learned")
	if err != nil {
		return "", err
	}
	definitions := ""
	// A definition uses only those above it.
	for _, form := range slices.Backward(syntax.Forms(string(part))) {
		if rest, ok := strings.CutPrefix(string(form), "(define ("); ok {
			users := definitions + rules
			if syntax.Rename(users, syntax.Symbol(rest[:strings.IndexAny(rest, " )")]), "") != users {
				definitions = syntax.Append("", form) + definitions
			}
		}
	}
	return definitions, nil
}
