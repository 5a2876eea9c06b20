package review

import (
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
	for _, name := range (pledge.Unpledged &^ pledge.Error).Names() {
		op := policy.Operation(name)
		c.compare(question{name, op, []policy.Operation{op}})
	}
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
	if before.Promises == after.Promises && (after.Promises == pledge.Unpledged || after.Promises == new.Promises && before.Promises == old.Promises) {
		return &c.Difference
	}
	c.old, c.new = before.Policy(), after.Policy()
	for _, name := range (pledge.Unpledged &^ pledge.Error).Names() {
		op := policy.Operation(name)
		c.compare(question{afterExec + name, op, []policy.Operation{op}})
	}
	c.compareCalls(afterExec)
	return &c.Difference
}

const afterExec = "after exec: "

func (c *comparison) compareCalls(prefix string) {
	for _, name := range pledgeCalls {
		call, _ := pledge.Ask(name)
		before := len(c.Changes)
		c.compare(question{prefix + name, call.Like, call.Operations()})
		// An internet address has no path, so its promise has said it all.
		kept := c.Changes[:before]
		for _, change := range c.Changes[before:] {
			if change.Example.Path != "" {
				kept = append(kept, change)
			}
		}
		c.Changes = kept
	}
}
