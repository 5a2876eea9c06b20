package policy

import "strings"

// A Meaning says what a [Fixed] or an [Opaque] filter tests, for whoever must consider every
// process and not one. Its filter is made of All, Any, Not and Gate.
type Meaning struct {
	Filter Filter
	// Classes are those of the extensions that make a Fixed match. See [Policy.Holding].
	Classes []string
}

// A Gate tests something that a [Subject] does not describe, such as the number of a system
// call or the extensions that a process holds. It occurs only in a [Meaning].
type Gate struct {
	// Variable names what is tested. Gates on different variables are independent.
	Variable string
	// Several is set if the variable has any number of values, of which one must pass the
	// test. Otherwise it has at most one.
	Several bool
	// Test is a Text or a *Regex.
	Test Filter
	// Text is the gate as it is shown to a person.
	Text string
}

func (Gate) isFilter() {}

// GateKey is the key of a gate's test, unless that is on a path.
const GateKey = "value"

// Switch returns a gate that is open or shut independently of all that are spelled otherwise.
func Switch(text string) Gate {
	return Gate{Variable: text, Test: Text{Key: GateKey, Match: Prefix}, Text: text}
}

// A placeholder starts with a slash, so that it can stand where a path must.
const placeholderStart, placeholderEnd = "/‹", "›"

// Placeholder returns a text that stands for any value of a parameter.
func Placeholder(name string) string { return placeholderStart + name + placeholderEnd }

// HasPlaceholder reports whether a text was made from a placeholder.
func HasPlaceholder(text string) bool { return strings.Contains(text, placeholderStart) }

// AfterPlaceholders returns what follows the last placeholder in a text.
func AfterPlaceholders(text string) string {
	return text[strings.LastIndex(text, placeholderEnd)+len(placeholderEnd):]
}

// ShowPlaceholders writes each placeholder as ‹NAME›.
func ShowPlaceholders(text string) string {
	return strings.ReplaceAll(text, placeholderStart, placeholderStart[1:])
}

// Test matches one filter that has no parts. Where it is not known what the system does, doubt
// says so, and matches is one of the two answers. All filters with the same doubt give the
// other answer together.
func (p *Policy) Test(leaf Filter, s *Subject) (matches bool, doubt string) {
	result, why := match(leaf, s, p.options.CaseInsensitive)
	regex, isRegex := leaf.(*Regex)
	switch {
	case result != maybe:
		return result == yes, ""
	case !isRegex:
		return false, why
	case regex.doubt != "" || regex.compiled(false) == nil || regex.compiled(true) == nil:
		return false, why + ": " + regex.Pattern
	}
	// It is letter case that is in doubt, and this is the answer if case counts.
	return regex.compiled(false).run(s.Path).matchesAtEnd, why
}

// KeyAndStart returns the key that a Text or a *Regex tests, and how all that it matches starts.
// The key is empty for any other filter.
func KeyAndStart(leaf Filter) (key, start string) {
	switch f := leaf.(type) {
	case Text:
		return f.Key, f.stem()
	case *Regex:
		return f.Key, f.prefix
	}
	return "", ""
}

// Apart reports whether it is plain from how two filters start that no subject matches both.
func Apart(a, b Filter) bool {
	key, short := KeyAndStart(a)
	otherKey, long := KeyAndStart(b)
	if key == "" || key != otherKey || !isASCII(short) || !isASCII(long) {
		return false
	}
	if len(short) > len(long) {
		short, long = long, short
	}
	_, overlap := cutPrefix(long, short, true)
	return !overlap
}
