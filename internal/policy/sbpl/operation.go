package sbpl

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// Operation returns the operation that a name or an alias stands for.
func Operation(name string) (policy.Operation, bool) {
	if op := policy.Operation(name); familyOf(op) != &unknownFamily {
		return op, true
	}
	for _, alias := range aliases {
		if string(alias.written) == name {
			return alias.means, true
		}
	}
	return "", false
}

// Operations returns the name of every known operation, without aliases.
func Operations() (names []string) {
	for _, f := range families {
		names = append(names, f.members...)
	}
	return names
}

// operationSpellings returns the aliases too.
func operationSpellings() []string {
	names := Operations()
	for _, alias := range aliases {
		names = append(names, string(alias.written))
	}
	return names
}

// unknownFamily is for a name that we do not know, as it may lie anywhere in the tree or outside it.
var unknownFamily = family{verdict: policy.Unknown}

func familyOf(op policy.Operation) *family {
	for i := range families {
		if slices.Contains(families[i].members, string(op)) {
			return &families[i]
		}
	}
	return &unknownFamily
}

func parent(op policy.Operation) (policy.Operation, bool) {
	f := familyOf(op)
	return f.parent, f.parent != ""
}

func builtin(op policy.Operation) (policy.Verdict, bool) {
	f := familyOf(op)
	return f.verdict, f.parent == ""
}
