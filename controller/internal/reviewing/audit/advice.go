package audit

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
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
	loaded *format.Policy
}

// advice is empty unless the policy is a profile, to which it can be added.
func (p plan) advice(loaded *format.Policy) []string {
	rules := []string{}
	if loaded.Profile == nil {
		return rules
	}
	for _, fix := range p.way.fixes {
		if rule := fix(adviser{p, loaded}); rule != "" {
			rules = append(rules, string(rule))
		}
	}
	return rules
}

// deny denies another operation on the files that the plan's rule covers.
func (a adviser) deny(operation policy.Operation) syntax.Expr {
	return syntax.Rule(policy.Deny, operation, a.filter(asFiles(a.rule.Filter)))
}

func denyMovingFiles(a adviser) syntax.Expr { return a.deny("file-write-unlink") }
func denyConnections(a adviser) syntax.Expr { return a.deny("network-outbound") }

func denySymlinks(a adviser) syntax.Expr {
	return syntax.Rule(policy.Deny, "file-write-create", a.filter(policy.VnodeIs{Vnode: policy.Symlink}))
}

func denyLinks(a adviser) syntax.Expr {
	target := &policy.Subject{Path: a.steps[0].Target, Vnode: a.goal.vnode}
	if a.way.name != "hard-link" && a.loaded.Model.Judge(policy.LinkFrom, target).Verdict == policy.Deny {
		return ""
	}
	return a.deny("file-link")
}

func denyMovingAncestors(a adviser) syntax.Expr {
	filters := a.ancestors(asFiles(a.rule.Filter))
	if len(filters) == 0 && a.way.name == "rename-ancestor" {
		filters = append(filters, a.filter(policy.Text{Key: policy.PathKey, Value: a.steps[1].Target}))
	}
	if len(filters) == 0 {
		return ""
	}
	return syntax.Rule(policy.Deny, "file-write-unlink", filters...)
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

// ancestors writes filters for the directories above what a filter matches.
func (a adviser) ancestors(filter policy.Filter) (filters []syntax.Expr) {
	switch f := filter.(type) {
	case policy.All:
		return a.ancestors(policy.Any(f))
	case policy.Any:
		for _, part := range f {
			filters = append(filters, a.ancestors(part)...)
		}
	case policy.Text:
		if f.Key != policy.PathKey || !path.IsAbs(f.Value) || strings.Trim(f.Value, "/") == "" {
			break
		}
		filters = append(filters, syntax.Form("path-ancestors", a.path(f)))
		if f.Match == policy.Prefix && strings.HasSuffix(f.Value, "/") {
			filters = append(filters, a.filter(policy.Text{Key: f.Key, Value: path.Clean(f.Value)}))
		}
		// Renaming a directory that the filter matches would also move what is below it.
		if f.Match != policy.Literal && a.way.name == "rename-ancestor" {
			filters = append(filters, a.filter(f))
		}
	case *policy.Regex:
		if patterns := slices.Concat(envelope.Map(directoriesOf(f.Pattern), a.patterns)...); f.Key == policy.PathKey && len(patterns) > 0 {
			filters = append(filters, syntax.Form("require-all", a.filter(policy.VnodeIs{Vnode: policy.Directory}), syntax.Form("regex", patterns...)))
		}
	}
	return filters
}

// parameter finds the parameter to write text with: the one with the longest path that
// fits. It finds none if the rule itself has text as a literal.
func (a adviser) parameter(text string, fits func(value string) bool) (name, value string) {
	if strings.Contains(a.rule.Text, `"`+text) {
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
	return syntax.Printer{Path: a.path, Pattern: a.patterns}.Filter(f)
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
