package lint

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// enforcedFamilies are the operations whose members are well known, by how their names start.
// The first that fits counts. Those with no wildcard are families to which macOS keeps adding.
var enforcedFamilies = []struct {
	start    string
	wildcard policy.Operation
}{
	{"file-read", "file-read*"}, {"file-write", "file-write*"}, {"file", "file*"},
	{"process-info", ""}, {"process-codesigning", ""}, {"process-legacy-codesigning", ""}, {"process-iopolicy", ""},
	{"process-exec", "process-exec*"}, {"process", "process*"},
	{"net", "network*"}, {"signal", "signal"}, {"sysctl", "sysctl*"}, {"ipc-sysv", "ipc-sysv*"},
}

// familyOf returns the wildcard of the enforced family that a name lies in, or "".
func familyOf(op policy.Operation) policy.Operation {
	for _, family := range enforcedFamilies {
		if strings.HasPrefix(string(op), family.start) {
			return family.wildcard
		}
	}
	return ""
}

// inventedOperations finds denies of a name such as network-connect, while its family is left open.
func (l *linter) inventedOperations() (found []mistake) {
	for _, rule := range l.rules {
		if rule.Verdict != policy.Deny {
			continue
		}
		family := familyOf(rule.Operation)
		if _, known := sbpl.Operation(string(rule.Operation)); known || family == "" || !l.maySearch() || !l.leavesOpen(family, rule.Filter) {
			continue
		}
		var members []string
		for _, op := range l.callsUnder(family) {
			if op != family {
				members = append(members, string(op))
			}
		}
		const maxListed = 12
		hint := "write " + string(family)
		if len(members) > 0 && len(members) <= maxListed {
			hint += ", or some of " + strings.Join(members, ", ")
		}
		f := finding(sbpl.UnknownOperation, "no operation "+string(rule.Operation)+" is known, so its deny protects nothing", hint)
		f.Severity = diag.Error
		found = append(found, mistake{rule, string(rule.Operation), f})
	}
	return found
}
