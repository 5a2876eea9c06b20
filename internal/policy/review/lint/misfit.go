package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// fits reports whether a call of the operation may have what a leaf tests.
func fits(leaf policy.Filter, op policy.Operation) bool {
	switch f := leaf.(type) {
	case policy.Address:
		return op.Takes("remote_tcp") || !f.Remote && op.Takes("local_tcp")
	case policy.Target:
		return op.Takes("target")
	}
	key, _ := policy.KeyAndStart(leaf)
	return key == "" || op.Takes(strings.ReplaceAll(key, "-", "_"))
}

// misfitFilters finds a filter that none of its rule's operations can match, such as a global-name for a file.
func (l *linter) misfitFilters() (found []mistake) {
	// A form that names several operations is several rules, in a row.
	for rest := l.rules; len(rest) > 0; {
		rule, count := rest[0], 1
		for count < len(rest) && rest[count].Pos == rule.Pos {
			count++
		}
		form := rest[:count]
		rest = rest[count:]
		for _, leaf := range policy.Leaves(rule.Filter) {
			fitsCall := func(op policy.Operation) bool { return fits(leaf.Filter, op) }
			fitsRule := func(r *policy.Rule) bool {
				return fitsCall(r.Operation) || slices.ContainsFunc(l.callsUnder(r.Operation), fitsCall)
			}
			if protects(rule, leaf) && !slices.ContainsFunc(form, fitsRule) && l.maySearch() {
				found = append(found, l.misfit(rule, leaf.Filter)...)
			}
		}
	}
	return found
}

// misfit describes such a filter, unless the policy denies what it may have meant.
// It is an error if it is the only filter of a deny, or holds a path.
func (l *linter) misfit(rule *policy.Rule, leaf policy.Filter) []mistake {
	kinds, _ := rule.Operation.Kinds()
	f := finding(misfitFilter, fmt.Sprintf("%s tests what no call of %s has, so it protects nothing", written(leaf), rule.Operation),
		"remove the filter, or name an operation that it applies to")
	var meant policy.Filter
	text, isText := leaf.(policy.Text)
	address, _ := leaf.(policy.Address)
	switch {
	case address.Remote && slices.Contains(kinds, "local_tcp"):
		f.Hint = "a socket has no peer when it binds or listens; write (local ...)"
	case isText && path.IsAbs(text.Value) && slices.Contains(kinds, policy.PathKey):
		meant = policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: text.Value}
		f.Hint = "write " + written(meant)
	case strings.HasPrefix(string(rule.Operation), "network"):
		f.Hint = useAddress
	case len(kinds) > 0:
		f.Hint = fmt.Sprintf("%s is filtered by %s", rule.Operation, strings.ReplaceAll(strings.Join(kinds, " or "), "_", "-"))
	}
	if !l.leavesOpen(rule.Operation, meant) {
		return nil
	}
	if familyOf(rule.Operation) != "" && (meant != nil || len(policy.Leaves(rule.Filter)) == 1) {
		f.Severity = diag.Error
	}
	return []mistake{{rule, text.Value, f}}
}
