package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// maxPatternBytes is the most that macOS's compiler serialises for one rule's paths.
const maxPatternBytes = 65535

func (l *linter) checkFilters() {
	for _, rule := range l.rules {
		size := 0
		for _, leaf := range policy.Leaves(rule.Filter) {
			opens := rule.Verdict == policy.Allow && !leaf.Narrowed
			switch f := leaf.Filter.(type) {
			case policy.Text:
				size += len(f.Value)
			case *policy.Regex:
				if opens && f.Key == policy.PathKey && isUnanchored(f.Pattern) && !l.readsDeepPath(rule, f.Pattern) {
					l.report(rule, f.Pattern, finding(unanchoredRegex,
						string(syntax.Filter(f))+" is sought anywhere in a path, so it also allows a look-alike under any other directory",
						"start it with ^, or with ^.* if that is meant"))
				}
			case policy.Address:
				if opens && !f.Remote && f.Port < 0 && l.within("network-outbound", rule.Operation) && !hasRemoteTwin(rule, f) {
					l.report(rule, "", finding(localOnOutbound,
						string(syntax.Filter(f))+" lets connections out to every host, as a socket is still unbound when it connects",
						"use (remote ...) for network-outbound, and keep (local ...) for network-bind and network-inbound"))
				}
			}
		}
		if size > maxPatternBytes {
			l.report(rule, "", finding(ruleTooLarge,
				fmt.Sprintf("the rule holds %d bytes of names, and macOS refuses one that compiles to more than %d", size, maxPatternBytes),
				"split it into several rules, or replace literals with subpaths"))
		}
	}
}

// hasRemoteTwin reports whether the rule says outright that every host is allowed.
func hasRemoteTwin(rule *policy.Rule, local policy.Address) bool {
	local.Remote, local.Localhost = true, false
	return slices.Contains(policy.Leaves(rule.Filter), policy.Leaf{Filter: local})
}

// readsDeepPath reports whether a rule only reads, by a pattern too long to match by
// chance. Reading a look-alike that was planted gains nothing.
func (l *linter) readsDeepPath(rule *policy.Rule, pattern string) bool {
	const deep = 4
	return l.within(rule.Operation, "file-read*") && strings.Count(pattern, "/") >= deep
}

// isUnanchored reports whether a pattern lacks a ^ and does not look meant to: one for
// the end of a name, such as \.txt$, has no use for it.
func isUnanchored(pattern string) bool {
	start := strings.TrimLeft(pattern, "(")
	if strings.HasPrefix(start, "^") || strings.HasPrefix(start, ".*") {
		return false
	}
	return !strings.HasSuffix(pattern, "$") || strings.HasPrefix(start, "/") && strings.Count(start, "/") > 1
}
