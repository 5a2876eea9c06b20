package review

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// pledgeCalls have between them every pairing of a promise with a letter.
var pledgeCalls = []string{
	"open_read", "open_write", "create", "truncate", "mkdir", "unlink", "rename", "link", "chmod", "execve", "unix_connect", "unix_bind",
}

// Pledges compares two pledge policies: their promises, the calls on paths that those
// allow, and what a program that is executed is left with.
func Pledges(old, new *pledge.Pledge) *Difference {
	c := newComparison(old.Policy(), new.Policy())
	c.comparePromises("")
	if old.Promises != pledge.Unpledged && new.Promises == pledge.Unpledged {
		c.Changes = append(c.Changes, Change{Operation: "unpromisable",
			From: policy.Decision{Verdict: policy.Deny, Rule: old.Violation(old.Promises, 0)},
			To:   policy.Decision{Verdict: policy.Allow, Rule: &policy.Rule{Text: "there are no promises"}},
		})
	}
	c.compareCalls("")
	if !new.Promises.Has(pledge.Exec) || !old.Promises.Has(pledge.Exec) {
		return &c.Difference
	}
	before, after := old.Executed(), new.Executed()
	alreadyCompared := before.Promises == old.Promises && after.Promises == new.Promises
	if before.Promises == after.Promises && (after.Promises == pledge.Unpledged || alreadyCompared) {
		return &c.Difference
	}
	c.old, c.new = before.Policy(), after.Policy()
	c.comparePromises(afterExec)
	c.compareCalls(afterExec)
	return &c.Difference
}

const afterExec = "after exec: "

func (c *comparison) comparePromises(prefix string) {
	for _, name := range (pledge.Unpledged &^ pledge.Error).Names() {
		op := policy.Operation(name)
		c.compare(question{prefix + name, op, []policy.Operation{op}})
	}
}

func (c *comparison) compareCalls(prefix string) {
	for _, name := range pledgeCalls {
		call, _ := pledge.Ask(name)
		before := len(c.Changes)
		c.compare(question{prefix + name, call.Like, call.Operations()})
		// An internet address has no path, so its promise has said it all.
		withPaths := slices.DeleteFunc(c.Changes[before:], func(change Change) bool { return change.Example.Path == "" })
		c.Changes = c.Changes[:before+len(withPaths)]
	}
}
