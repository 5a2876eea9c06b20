package sbpl

import "github.com/sandwitness/sandwitness/internal/policy"

// Operation returns the operation that a name or an alias stands for.
func Operation(name string) (policy.Operation, bool) {
	if op := findOperation(policy.Operation(name)); op != nil {
		return op.name, true
	}
	for _, alias := range aliases {
		if string(alias.written) == name {
			return alias.means, true
		}
	}
	return "", false
}

// Operations returns the name of every known operation, without aliases.
func Operations() []string {
	names := make([]string, len(operations))
	for i, op := range operations {
		names[i] = string(op.name)
	}
	return names
}

func findOperation(name policy.Operation) *operation {
	for i := range operations {
		if operations[i].name == name {
			return &operations[i]
		}
	}
	return nil
}

func parent(name policy.Operation) (policy.Operation, bool) {
	op := findOperation(name)
	if op == nil {
		return "", false
	}
	return op.parent, op.parent != ""
}

// builtin answers Unknown for a name that we do not know, as it may lie
// anywhere in the tree or outside it.
func builtin(name policy.Operation) (policy.Verdict, bool) {
	op := findOperation(name)
	if op == nil {
		return policy.Unknown, true
	}
	return op.verdict, op.parent == ""
}
