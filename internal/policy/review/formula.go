package review

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A formula is a statement about a request, made of leaves with "and" and "not". It is the
// number of a node, negative for the node's negation. Formulas that are built alike have the
// same number, so what two policies share cancels out without a search.
type formula int32

const (
	always formula = 1
	never          = -always
)

func truth(b bool) formula {
	if b {
		return always
	}
	return never
}

// plain is the formula without its negation.
func (f formula) plain() formula { return max(f, -f) }

// A node is a leaf, or else the conjunction of its parts.
type node struct {
	leaf  *leaf
	parts []formula
	// value is the node's result in the walk with the number walk.
	walk  int
	value formula
}

// formulas holds the nodes of one comparison, and counts the work done on them.
type formulas struct {
	nodes        []node
	conjunctions map[string]formula
	walks        int
	// steps counts time, and words memory.
	steps, words int
}

// wordsPerNode is about what a node and its entry in the map take beside their parts, in units of 8 bytes.
const wordsPerNode = 20

func newFormulas() formulas {
	return formulas{nodes: make([]node, always+1), conjunctions: map[string]formula{}}
}

func (fs *formulas) add(n node) formula {
	fs.nodes, fs.words = append(fs.nodes, n), fs.words+wordsPerNode+len(n.parts)
	return formula(len(fs.nodes) - 1)
}

func (fs *formulas) leafOf(f formula) *leaf { return fs.nodes[f.plain()].leaf }

func (fs *formulas) and(all ...formula) formula {
	if slices.Contains(all, never) {
		return never
	}
	fs.steps += 4 + 2*len(all)
	parts := slices.DeleteFunc(slices.Clone(all), func(f formula) bool { return f == always })
	slices.SortFunc(parts, func(a, b formula) int { return cmp.Or(cmp.Compare(a.plain(), b.plain()), cmp.Compare(a, b)) })
	switch parts = slices.Compact(parts); len(parts) {
	case 0:
		return always
	case 1:
		return parts[0]
	}
	key := make([]byte, 0, 4*len(parts))
	for i, part := range parts {
		if i > 0 && parts[i-1] == -part {
			return never
		}
		key = binary.AppendVarint(key, int64(part))
	}
	f, known := fs.conjunctions[string(key)]
	if !known {
		f = fs.add(node{parts: slices.Clone(parts)})
		fs.conjunctions[string(key)] = f
	}
	return f
}

func (fs *formulas) or(any ...formula) formula {
	negated := make([]formula, len(any))
	for i, f := range any {
		negated[i] = -f
	}
	return -fs.and(negated...)
}

// substitution returns a function that replaces the leaves of a formula, and simplifies it. That
// function remembers its results, so it must not be used once a later one has been.
func (fs *formulas) substitution(replace func(leaf formula) formula) func(formula) formula {
	fs.walks++
	walk := fs.walks
	var visit func(f formula) formula
	visit = func(f formula) formula {
		if f < 0 {
			return -visit(-f)
		}
		fs.steps++
		n := fs.nodes[f]
		if n.walk == walk {
			return n.value
		}
		value := f
		if n.leaf != nil {
			value = replace(f)
		} else if parts, changed := visitParts(n.parts, visit); changed {
			value = fs.and(parts...)
		}
		fs.nodes[f].walk, fs.nodes[f].value = walk, value
		return value
	}
	return visit
}

// visitParts leaves out the parts that always hold, and stops at one that never does.
func visitParts(parts []formula, visit func(formula) formula) (visited []formula, changed bool) {
	for _, part := range parts {
		value := visit(part)
		if value == never {
			return []formula{never}, true
		}
		if changed = changed || value != part; value != always {
			visited = append(visited, value)
		}
	}
	return visited, changed
}

// leaves returns the leaves that a formula turns on.
func (fs *formulas) leaves(f formula) (leaves []formula) {
	fs.substitution(func(leaf formula) formula {
		leaves = append(leaves, leaf)
		return leaf
	})(f)
	return leaves
}

// forced returns the leaves and negated leaves that must plainly hold for a formula to.
func (fs *formulas) forced(f formula) (literals []formula) {
	seen := map[formula]bool{}
	for pending := []formula{f}; len(pending) > 0; pending = pending[1:] {
		fs.steps++
		switch part := pending[0]; {
		case seen[part]:
		case fs.leafOf(part) != nil:
			seen[part], literals = true, append(literals, part)
		case part > 0:
			seen[part], pending = true, append(pending, fs.nodes[part].parts...)
		}
	}
	return literals
}
