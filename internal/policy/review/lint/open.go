package lint

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// openStates bounds each search for a path that is left open.
const openStates = 5000

// markOpen finds which dead denies matter. It writes the policy that was meant, and
// looks for a request which that one denies and the real one does not.
func markOpen(model *policy.Policy, dead []*deadPath) {
	dead = slices.DeleteFunc(slices.Clone(dead), func(d *deadPath) bool { return d.meant == nil })
	if len(dead) == 0 {
		return
	}
	intended := model.WithRules(mendRules(model.Rules(), dead))
	operations := map[policy.Operation][]policy.Operation{}
	leaves := leafFilters(model.Rules())
	for _, d := range dead {
		if _, known := operations[d.rule.Operation]; !known {
			operations[d.rule.Operation] = pathOperations(model, d.rule.Operation)
		}
		d.leftOpen = anyExample(model, d.meant, leaves, func(file policy.Subject) bool {
			return slices.ContainsFunc(operations[d.rule.Operation], func(op policy.Operation) bool {
				subject := file
				if strings.HasPrefix(string(op), "network") {
					subject.Vnode, subject.Socket = policy.SocketFile, &policy.Socket{Domain: "AF_UNIX", Type: "SOCK_STREAM"}
				}
				is, wouldBe := model.Decide(op, &subject).Verdict, intended.Decide(op, &subject).Verdict
				return is != policy.Deny && wouldBe != policy.Allow && is != wouldBe
			})
		})
	}
}

// mendRules returns the rules with what was meant beside each dead path.
func mendRules(rules []*policy.Rule, dead []*deadPath) []*policy.Rule {
	meant := map[*policy.Rule]map[policy.Filter]policy.Filter{}
	for _, d := range dead {
		if meant[d.rule] == nil {
			meant[d.rule] = map[policy.Filter]policy.Filter{}
		}
		meant[d.rule][d.Filter] = d.meant
	}
	mended := slices.Clone(rules)
	for i, rule := range rules {
		if meant[rule] != nil {
			mended[i] = new(*rule)
			mended[i].Filter = mendFilter(rule.Filter, meant[rule])
		}
	}
	return mended
}

func mendFilter(filter policy.Filter, meant map[policy.Filter]policy.Filter) policy.Filter {
	return policy.Rewrite(filter, func(leaf policy.Filter) policy.Filter {
		if socket, ok := leaf.(policy.UnixSocket); ok {
			socket.Path = mendFilter(socket.Path, meant)
			return socket
		}
		if meant[leaf] != nil {
			return policy.Any{leaf, meant[leaf]}
		}
		return leaf
	})
}

// pathOperations returns the operations at or under a wildcard that a process can ask for on a path.
func pathOperations(model *policy.Policy, wildcard policy.Operation) (operations []policy.Operation) {
	for _, name := range sbpl.Operations() {
		onPath := (strings.HasPrefix(name, "file") || strings.HasPrefix(name, "network")) && !strings.HasSuffix(name, "*") || name == "process-exec*"
		for op, more := policy.Operation(name), onPath; more; op, more = model.Parent(op) {
			if op == wildcard {
				operations = append(operations, policy.Operation(name))
			}
		}
	}
	return operations
}

// leafFilters returns the different tests that rules make of a file.
func leafFilters(rules []*policy.Rule) (filters []policy.Filter) {
	seen := map[policy.Filter]bool{}
	for _, rule := range rules {
		for _, leaf := range policy.Leaves(rule.Filter) {
			if isAboutFiles(leaf.Filter) && !seen[leaf.Filter] {
				seen[leaf.Filter], filters = true, append(filters, leaf.Filter)
			}
		}
	}
	return filters
}

func isAboutFiles(leaf policy.Filter) bool {
	switch f := leaf.(type) {
	case policy.Text:
		return f.Key == policy.PathKey
	case *policy.Regex:
		return f.Key == policy.PathKey
	}
	_, isVnode := leaf.(policy.VnodeIs)
	return isVnode
}

// anyExample reports whether some file that a filter matches passes a test. It tries
// one of each kind that the leaves tell apart, the plainest first.
func anyExample(model *policy.Policy, filter policy.Filter, leaves []policy.Filter, test func(policy.Subject) bool) bool {
	const op = "file-read-data"
	alone := model.WithRules([]*policy.Rule{{Verdict: policy.Deny, Operation: op}, {Verdict: policy.Allow, Operation: op, Filter: filter}})
	passes := func(file policy.Subject) bool { return alone.Decide(op, &file).Verdict != policy.Deny && test(file) }
	samplePasses := func(leaf policy.Filter) bool {
		text, isText := leaf.(policy.Text)
		return isText && passes(policy.Subject{Path: sample(text), Vnode: policy.RegularFile})
	}
	classPasses := func(filters ...policy.Filter) bool {
		examples, _ := model.Classes(op, []*policy.Rule{{Operation: op, Filter: policy.Any(filters)}}, &policy.Budget{States: openStates})
		return slices.ContainsFunc(examples, passes)
	}
	if samplePasses(filter) {
		return true
	}
	start := policy.Start(filter)
	near := []policy.Filter{filter}
	for _, leaf := range leaves {
		if other := policy.Start(leaf); strings.HasPrefix(other, start) || strings.HasPrefix(start, other) {
			near = append(near, leaf)
		}
	}
	return slices.ContainsFunc(near, samplePasses) || classPasses(filter) || classPasses(near...)
}
