package policy

// A Leaf is a filter with no parts, and how it stands in the filter that holds it.
type Leaf struct {
	Filter Filter
	// Negated is set under an odd number of Nots, and Narrowed if the whole
	// filter may fail to match although the leaf does.
	Negated, Narrowed bool
}

// Leaves returns the leaves of a filter, from left to right. A nil filter has none.
func Leaves(filter Filter) []Leaf { return appendLeaves(nil, Leaf{Filter: filter}) }

func appendLeaves(leaves []Leaf, node Leaf) []Leaf {
	var parts []Filter
	switch f := node.Filter.(type) {
	case nil:
	case Any:
		parts = f
	case All:
		parts, node.Narrowed = f, true
	case Not:
		parts, node.Negated, node.Narrowed = []Filter{f.Filter}, !node.Negated, true
	case UnixSocket:
		parts = []Filter{f.Path}
	default:
		return append(leaves, node)
	}
	for _, part := range parts {
		leaves = appendLeaves(leaves, Leaf{part, node.Negated, node.Narrowed})
	}
	return leaves
}

// Rewrite returns a copy of a filter, with each part that is no All, Any or Not replaced.
func Rewrite(filter Filter, replace func(Filter) Filter) Filter {
	each := func(parts []Filter) []Filter {
		rewritten := make([]Filter, len(parts))
		for i, part := range parts {
			rewritten[i] = Rewrite(part, replace)
		}
		return rewritten
	}
	switch f := filter.(type) {
	case All:
		return All(each(f))
	case Any:
		return Any(each(f))
	case Not:
		return Not{Rewrite(f.Filter, replace)}
	}
	return replace(filter)
}
