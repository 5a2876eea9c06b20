// Package lint finds the mistakes that recur in SBPL profiles: rules that compile
// and do not do what they seem to. It makes no system calls.
package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// The codes of findings. They are stable, as comments and CI settings name them.
const (
	shadowedRule    = "shadowed_rule"
	neverMatches    = "never_matches"
	wildcardBeaten  = "wildcard_deny_beaten"
	symlinkedPath   = "symlinked_path"
	unnormalised    = "unnormalised_path"
	regexInLiteral  = "regex_in_literal"
	doubledEscape   = "doubled_backslash"
	bareDirectory   = "directory_only"
	misfitFilter    = "inapplicable_filter"
	relativePath    = "relative_path"
	placeholder     = "placeholder"
	unanchoredRegex = "unanchored_regex"
	renameBypass    = "rename_bypass"
	openSocket      = "connectable_socket"
	localOnOutbound = "local_on_outbound"
	localhostListed = "localhost_listed"
	noHostAllowed   = "no_host_allowed"
	hostListOnMacOS = "host_list_on_macos"
	ruleTooLarge    = "rule_too_large"
	tooManyFindings = "too_many_findings"
)

type linter struct {
	model  *policy.Policy
	lookup policy.PathLookup
	files  sourceFiles
	// rules are those that the author can change, which leaves out the stand-ins'. Nor is the host list among them.
	rules    []*policy.Rule
	paths    []pathUse
	findings []diag.Diagnostic
	seen     map[findingKey]bool
	groups   map[cause]*group
	// names holds the leaves of the allows that were compared with a deny, as text.
	names map[*policy.Rule]map[string]bool
	// flawed holds the rules with a path that the kernel never sees.
	flawed map[diag.Position]bool
	// params are those in effect.
	params map[string]string
	// calls remembers the answers of callsUnder, and searches counts those of maySearch.
	calls    map[policy.Operation][]policy.Operation
	searches int
}

func newLinter(profile *sbpl.Profile, lookup policy.PathLookup) *linter {
	l := &linter{
		model: profile.Policy, lookup: lookup, files: readFiles(profile), params: profile.Params,
		seen: map[findingKey]bool{}, flawed: map[diag.Position]bool{}, groups: map[cause]*group{},
		names: map[*policy.Rule]map[string]bool{}, calls: map[policy.Operation][]policy.Operation{},
	}
	l.rules = slices.DeleteFunc(slices.Clone(l.model.Rules()), func(rule *policy.Rule) bool {
		_, isHost := rule.HostPattern()
		return isHost || sbpl.IsStandIn(rule.Pos.File)
	})
	return l
}

// Check returns the compiler's warnings and its own findings, in order of place,
// less those that a comment silences. A finding is an error if something that the profile
// seems to deny is never denied.
func Check(profile *sbpl.Profile, place Place) []diag.Diagnostic {
	l := newLinter(profile, remembered(place.Lookup))
	l.rules = slices.DeleteFunc(l.rules, func(rule *policy.Rule) bool { return l.files[rule.Pos.File] == nil })
	l.paths = pathUses(l.rules)
	l.findings = slices.Clone(profile.Warnings)
	l.checkProtections()
	l.checkPaths(place)
	l.reportAll(l.uselessFilters())
	l.checkFilters()
	l.checkDeadRules()
	l.checkHosts(place.OS)
	l.describeGroups()
	slices.SortStableFunc(l.findings, func(a, b diag.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
	return l.findings
}

func finding(code, message, hint string) diag.Diagnostic {
	return diag.Diagnostic{Code: code, Severity: diag.Warning, Message: message, Hint: hint}
}

// cite names a rule and its place.
func cite(rule *policy.Rule) string {
	if rule.Pos.Line == 0 {
		return rule.Text
	}
	return fmt.Sprintf("%s at %s:%d", rule.Text, rule.Pos.File, rule.Pos.Line)
}

// within reports whether op is wildcard or lies under it.
func (l *linter) within(op, wildcard policy.Operation) bool {
	for more := true; more; op, more = l.model.Parent(op) {
		if op == wildcard {
			return true
		}
	}
	return false
}

// remembered asks once about each directory, however many rules lie below it.
func remembered(lookup policy.PathLookup) policy.PathLookup {
	type answer struct {
		vnode  policy.Vnode
		target string
		err    error
	}
	answers := map[string]answer{}
	return func(path string) (policy.Vnode, string, error) {
		a, ok := answers[path]
		if !ok {
			a.vnode, a.target, a.err = lookup(path)
			answers[path] = a
		}
		return a.vnode, a.target, a.err
	}
}
