package audit

import (
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// A protectionKey is the same for each operation of a form.
type protectionKey struct {
	pos      diag.Position
	carveOut syntax.Expr
}

func keyOf(p policy.Protection) protectionKey {
	if p.Rule.Verdict == policy.Deny {
		return protectionKey{pos: p.Rule.Pos}
	}
	return protectionKey{p.Rule.Pos, syntax.Printer{KeepFixed: true}.Filter(p.Filter)}
}

const toolsOwnPattern = "the tool adds this pattern itself; moving a folder may get round it, and no setting can change that"

// isToolsOwnPattern reports whether a rule is one that would fail every audit of a tool's settings.
func isToolsOwnPattern(p *format.Policy, rule *policy.Rule) bool {
	_, isPattern := rule.Filter.(*policy.Regex)
	return isPattern && p.Settings != nil && rule.Pos.Line == 0
}

// A failure is a plan that got no verdict from the kernel.
type failure struct {
	plan
	reason string
}

// skipFailed accounts for the failures. One is needed if the model expects the way to work,
// or if no way round its protection was judged.
func skipFailed(failed []failure, judged map[protectionKey]bool) (skips []Skip) {
	for _, f := range failed {
		skips = append(skips, Skip{
			Rule: evidence.Cite(f.Rule), Reason: f.way.name + ": " + f.reason,
			Needed: f.promising || !judged[keyOf(f.Protection)],
		})
	}
	return skips
}

// skipUnplanned accounts for each deny and carve-out that has no plan for any of its operations.
func skipUnplanned(model *policy.Policy, plans []plan) (skips []Skip) {
	guards := map[diag.Position]bool{}
	for _, g := range goals() {
		for _, rule := range model.Reachable(g.action()) {
			guards[rule.Pos] = true
		}
	}
	listed := map[protectionKey]bool{}
	for _, plan := range plans {
		listed[keyOf(plan.Protection)] = true
	}
	for _, rule := range model.Rules() {
		protections := rule.Protections()
		if rule.Verdict == policy.Deny {
			protections = slices.Insert(protections, 0, policy.Protection{Rule: rule})
		}
		for _, protection := range protections {
			key := keyOf(protection)
			if listed[key] {
				continue
			}
			listed[key] = true
			reason := "no file or unix socket was found that it is certain to deny"
			switch _, isHost := rule.HostPattern(); {
			case isHost:
				reason = "it is about a host, and an audit tries only files and unix sockets"
			case !guards[rule.Pos]:
				reason = "it decides no reading, writing or connecting"
			case rule.Filter == nil && len(plans) == 0:
				reason = "nothing is allowed beside what it denies"
			case rule.Filter == nil && rule.Pos.Line == 0:
				reason = "it is only the default, and another rule decides each path that was tried"
			}
			if key.carveOut != "" {
				reason = "the carve-out " + string(key.carveOut) + ": " + reason
			}
			skips = append(skips, Skip{Rule: evidence.Cite(rule), Reason: reason})
		}
	}
	return skips
}
