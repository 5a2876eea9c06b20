package audit

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// denyMovingAncestors pins each directory whose renaming would take a file out of the protection.
func denyMovingAncestors(a adviser) syntax.Expr {
	protected := a.protected()
	filters := a.ancestors(protected)
	if a.allowedSomewhere(protected) || len(filters) == 0 && a.way.name == "rename-ancestor" {
		filters = []syntax.Expr{a.directories()}
	}
	if len(filters) == 0 {
		return ""
	}
	return syntax.Rule(policy.Deny, "file-write-unlink", filters...)
}

// anchored reports whether all that a filter matches lies under paths that it spells out.
func anchored(filter policy.Filter) bool {
	switch f := filter.(type) {
	case policy.All:
		return slices.ContainsFunc(f, anchored)
	case policy.Any:
		return !slices.ContainsFunc(f, func(part policy.Filter) bool { return !anchored(part) })
	}
	start := policy.Start(filter)
	return path.IsAbs(start) && start != "/"
}

// allowedSomewhere reports whether a name that is protected in any directory, such as .env,
// is allowed in some. Every directory could then take it there.
func (a adviser) allowedSomewhere(protected policy.Filter) bool {
	if anchored(protected) {
		return false
	}
	var floating policy.Any
	for _, leaf := range policy.Leaves(protected) {
		if _, isRegex := leaf.Filter.(*policy.Regex); isRegex && !leaf.Negated && !anchored(leaf.Filter) {
			floating = append(floating, leaf.Filter)
		}
	}
	action := a.goal.action()
	return slices.ContainsFunc(a.planner.paths, func(name string) bool {
		return a.planner.model.Matches(floating, subject(action, name, a.goal.vnode)) && a.planner.allows(action, name, a.goal.vnode)
	})
}

// directories matches those that one of the filters does, or all if there are no filters.
func (a adviser) directories(filters ...syntax.Expr) syntax.Expr {
	directory := a.filter(policy.VnodeIs{Vnode: policy.Directory})
	switch len(filters) {
	case 0:
		return directory
	case 1:
		return syntax.Form("require-all", directory, filters[0])
	}
	return syntax.Form("require-all", directory, syntax.Form("require-any", filters...))
}

// ancestors writes filters for the directories above what a filter matches.
func (a adviser) ancestors(filter policy.Filter) (filters []syntax.Expr) {
	switch f := filter.(type) {
	case policy.All:
		// One anchored part bounds the whole. It matches more than the whole does, so its files stay free.
		if i := slices.IndexFunc(f, anchored); i >= 0 {
			return []syntax.Expr{a.directories(a.ancestors(f[i])...)}
		}
		// A path that is not anchored is the root, which bounds nothing.
		return a.ancestors(policy.Any(slices.DeleteFunc(slices.Clone(f), func(part policy.Filter) bool {
			_, isText := part.(policy.Text)
			return isText
		})))
	case policy.Any:
		for _, part := range f {
			filters = append(filters, a.ancestors(part)...)
		}
	case policy.Not:
		return []syntax.Expr{a.directories(a.outsideTrees(f.Filter)...)}
	case policy.Text:
		return a.ancestorsOfText(f)
	case *policy.Regex:
		if patterns := slices.Concat(envelope.Map(directoriesOf(f.Pattern), a.patterns)...); f.Key == policy.PathKey && len(patterns) > 0 {
			return []syntax.Expr{a.directories(syntax.Form("regex", patterns...))}
		}
	}
	return filters
}

func (a adviser) ancestorsOfText(f policy.Text) (filters []syntax.Expr) {
	if f.Key != policy.PathKey || !path.IsAbs(f.Value) {
		return nil
	}
	if strings.Trim(f.Value, "/") != "" {
		filters = append(filters, syntax.Form("path-ancestors", a.path(f)))
		if f.Match == policy.Prefix && strings.HasSuffix(f.Value, "/") {
			filters = append(filters, a.filter(policy.Text{Key: f.Key, Value: path.Clean(f.Value)}))
		}
	}
	// Renaming a directory that the filter matches would also move what is below it.
	if f.Match != policy.Literal && a.way.name == "rename-ancestor" {
		filters = append(filters, a.filter(f))
	}
	return filters
}

// outsideTrees matches what is in none of the trees that a filter matches whole.
func (a adviser) outsideTrees(filter policy.Filter) []syntax.Expr {
	var trees policy.Any
	for _, leaf := range policy.Leaves(filter) {
		if text, ok := leaf.Filter.(policy.Text); ok && text.Match != policy.Literal && !leaf.Narrowed {
			trees = append(trees, text)
		}
	}
	if len(trees) == 0 {
		return nil
	}
	return []syntax.Expr{a.filter(policy.Not{Filter: trees})}
}
