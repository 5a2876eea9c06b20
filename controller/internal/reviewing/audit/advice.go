package audit

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// A fix writes a rule that stops a plan, or nothing if none is needed. The rule is filtered and
// names one operation, never a wildcard, so at the end of a profile it outranks every allow.
type fix func(a adviser) syntax.Expr

// An adviser writes the fixes of one plan, spelling paths with the profile's own parameters.
type adviser struct {
	plan
	planner *planner
	loaded  *format.Policy
}

// advice is empty unless the policy is a profile, to which it can be added.
func (p plan) advice(planner *planner, loaded *format.Policy) []string {
	rules := []string{}
	if loaded.Profile == nil {
		return rules
	}
	for _, fix := range p.way.fixes {
		if rule := fix(adviser{p, planner, loaded}); rule != "" {
			rules = append(rules, string(rule))
		}
	}
	return rules
}

// protected matches at least the files that the plan's protection covers.
func (a adviser) protected() policy.Filter {
	filter := asFiles(a.Filter)
	if !anchored(filter) {
		filter = asFiles(a.Region())
	}
	if outside, ok := filter.(policy.Not); ok && a.Rest {
		return policy.Not{Filter: a.removable(outside.Filter)}
	}
	return filter
}

// removable keeps the alternatives of a filter under which a file may be moved or linked.
// The others would only lengthen the advice.
func (a adviser) removable(filter policy.Filter) (kept policy.Any) {
	switch f := filter.(type) {
	case policy.Any:
		for _, part := range f {
			kept = append(kept, a.removable(part)...)
		}
		return kept
	case policy.Address, policy.SocketIs:
		return nil
	case policy.Text:
		leaves := func(action policy.Action) bool {
			below := f.Match == policy.Subpath && a.planner.model.CoversBelow(action, f.Value) != policy.Never
			return below || a.planner.model.Judge(action, &policy.Subject{Path: f.Value}).Verdict != policy.Deny
		}
		if f.Match != policy.Prefix && !leaves(policy.RenameFrom) && !leaves(policy.LinkFrom) {
			return nil
		}
	}
	return policy.Any{filter}
}

// deny denies another operation on the protected files.
func (a adviser) deny(operation policy.Operation) syntax.Expr {
	filter := a.protected()
	// A filter that says only what it leaves out would take in regular files, or the internet.
	if slices.ContainsFunc(policy.Leaves(filter), isNegated) && !anchored(filter) {
		if operation == "network-outbound" {
			filter = policy.All{policy.UnixSocket{Remote: true}, filter}
		} else if a.goal.action() == policy.Connect {
			filter = policy.All{policy.VnodeIs{Vnode: policy.SocketFile}, filter}
		}
	}
	return syntax.Rule(policy.Deny, operation, a.filter(filter))
}

func isNegated(leaf policy.Leaf) bool { return leaf.Negated }

func denyMovingFiles(a adviser) syntax.Expr { return a.deny("file-write-unlink") }
func denyLinks(a adviser) syntax.Expr       { return a.deny("file-link") }
func denyConnections(a adviser) syntax.Expr { return a.deny("network-outbound") }

func denySymlinks(a adviser) syntax.Expr {
	return syntax.Rule(policy.Deny, "file-write-create", a.filter(policy.VnodeIs{Vnode: policy.Symlink}))
}

// asFiles turns a filter on unix sockets into one on their files.
func asFiles(filter policy.Filter) policy.Filter {
	return policy.Rewrite(filter, func(part policy.Filter) policy.Filter {
		socket, isSocket := part.(policy.UnixSocket)
		switch {
		case !isSocket:
			return part
		case socket.Path == nil:
			return policy.VnodeIs{Vnode: policy.SocketFile}
		}
		return socket.Path
	})
}

// parameter finds the parameter to write text with: the one with the longest path that
// fits. It finds none if the rule itself has text as a literal.
func (a adviser) parameter(text string, fits func(value string) bool) (name, value string) {
	if strings.Contains(a.Rule.Text, `"`+text) {
		return "", ""
	}
	for _, candidate := range slices.Sorted(maps.Keys(a.loaded.Params)) {
		dir := a.loaded.Params[candidate]
		usable := path.IsAbs(dir) && dir != "/" && !slices.Contains(a.loaded.ParamsUnused, candidate)
		if usable && len(dir) > len(value) && fits(dir) {
			name, value = candidate, dir
		}
	}
	return name, value
}

func (a adviser) filter(f policy.Filter) syntax.Expr {
	return syntax.Printer{Path: a.path, Pattern: a.patterns, KeepFixed: true}.Filter(f)
}

func (a adviser) path(text policy.Text) syntax.Expr {
	name, value := a.parameter(text.Value, func(value string) bool { return policy.Within(text.Value, value) })
	if value == "" {
		return syntax.String(text.Value)
	}
	return syntax.Concat(syntax.Param(name), syntax.String(text.Value[len(value):]))
}

func (a adviser) patterns(pattern string) []syntax.Expr {
	start := func(value string) string { return "^" + syntax.QuoteRegex(value) }
	name, value := a.parameter(pattern, func(value string) bool { return strings.HasPrefix(pattern, start(value)) })
	if value == "" {
		return []syntax.Expr{syntax.Pattern(pattern)}
	}
	return []syntax.Expr{syntax.PatternAfter(syntax.Param(name), pattern[len(start(value)):])}
}
