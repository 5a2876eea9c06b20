package scaffold

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// defaultOperation is the one that decides what no other rule does.
const defaultOperation policy.Operation = "default"

// preferred are the operations that best stand for a wildcard above them.
var preferred = []string{
	"file-read-data", "file-write-data", "network-outbound", "network-bind", "process-fork", "process-exec*", "signal",
	"mach-lookup", "sysctl-read", "sysctl-write",
}

func (p *plan) inSBPLOperations() bool { return p.Format.Operation == nil }

// operations returns those of the names that the policy's format can be asked about.
func (p *plan) operations(names ...string) (known []format.Operation) {
	for _, name := range names {
		if op, err := p.Operation(name); err == nil {
			known = append(known, op)
		}
	}
	return known
}

// operationsUnder returns the operations that a rule for above can decide, likeliest first.
// SBPL's names serve in any format that knows them, as they lead to real attempts.
func (p *plan) operationsUnder(above policy.Operation) []format.Operation {
	if found, ok := p.governed[above]; ok {
		return found
	}
	names := slices.Clone(preferred)
	if p.inSBPLOperations() {
		names = append(names, string(above))
	}
	var found []format.Operation
	seen := map[policy.Operation]bool{}
	for _, op := range p.operations(append(names, sbpl.Operations()...)...) {
		if !seen[op.Name] && !op.Name.IsWildcard() && p.governs(above, op) {
			seen[op.Name], found = true, append(found, op)
		}
	}
	p.governed[above] = found
	return found
}

// governs reports whether op needs above, or something that above is a wildcard for.
func (p *plan) governs(above policy.Operation, op format.Operation) bool {
	return slices.ContainsFunc(op.Needs, func(need policy.Operation) bool { return slices.Contains(p.lineage(need), above) })
}

// lineage returns an operation and then each wildcard above it.
func (p *plan) lineage(op policy.Operation) (line []policy.Operation) {
	for ok := true; ok; op, ok = p.Model.Parent(op) {
		line = append(line, op)
	}
	return line
}

// A standing is all that the precedence of a rule turns on.
type standing struct {
	operation policy.Operation
	filtered  bool
	place     int
	// isHost is set for an entry of a host list.
	isHost bool
}

func (p *plan) standingOf(rule *policy.Rule) standing {
	_, isHost := rule.HostPattern()
	return standing{rule.Operation, rule.Filter != nil, p.place[rule], isHost}
}

// opens reports whether a candidate that is not allowed today would be, if an allow of
// this standing came to match it. A step that a stronger rule denies would go on passing.
func (p *plan) opens(allow standing, c candidate) bool {
	line := p.lineage(c.Operation)
	decider := p.standingOf(c.Rule)
	ours, theirs := slices.Index(line, allow.operation), slices.Index(line, decider.operation)
	switch {
	case c.Verdict == policy.Allow || ours < 0:
		return false
	case allow.isHost || p.Model.NamesHosts() && c.Operation == policy.Outbound && c.Subject.Socket.GoesElsewhere():
		return allow.isHost && c.Subject.Socket.GoesElsewhere() && !decider.isHost
	case c.Rule.Verdict == policy.Allow: // It is in doubt only whether another allow matches.
		return true
	case ours != theirs:
		return ours < theirs
	case allow.filtered != decider.filtered:
		return allow.filtered
	}
	return allow.place > decider.place
}
