package review

import (
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// members lists the operations that stand directly below each of SBPL's.
var members = sync.OnceValue(func() map[policy.Operation][]policy.Operation {
	below, model := map[policy.Operation][]policy.Operation{}, sbpl.Model(nil, "")
	for _, name := range sbpl.Operations() {
		if parent, ok := model.Parent(policy.Operation(name)); ok {
			below[parent] = append(below[parent], policy.Operation(name))
		}
	}
	return below
})

// isWildcard reports whether an operation only stands for others. The kernel checks process-exec* itself.
func isWildcard(op policy.Operation) bool {
	return len(members()[op]) > 0 && (op == "default" || strings.HasSuffix(string(op), "*")) && op != "process-exec*"
}

// checked lists the operations that the kernel checks.
var checked = sync.OnceValue(func() (ops []policy.Operation) {
	for _, name := range sbpl.Operations() {
		if op := policy.Operation(name); !isWildcard(op) {
			ops = append(ops, op)
		}
	}
	return ops
})

// Abbreviate puts a wildcard in the place of the first of its operations, if all are among the names.
func Abbreviate(names []string) (short []string) {
	var covered func(op policy.Operation) bool
	covered = func(op policy.Operation) bool {
		missing := func(member policy.Operation) bool { return !covered(member) }
		return (isWildcard(op) || slices.Contains(names, string(op))) && !slices.ContainsFunc(members()[op], missing)
	}
	model := sbpl.Model(nil, "")
	for _, name := range names {
		widest := policy.Operation(name)
		for op, ok := model.Parent(widest); ok && covered(op); op, ok = model.Parent(op) {
			if op == "default" || strings.HasSuffix(string(op), "*") {
				widest = op
			}
		}
		if !slices.Contains(short, string(widest)) {
			short = append(short, string(widest))
		}
	}
	return short
}
