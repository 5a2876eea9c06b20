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
	c := NewComparer()
	c.found = &Difference{}
	c.pledges(old, new)
	Sort(c.found.Changes)
	return c.found
}

func (c *Comparer) pledges(old, new *pledge.Pledge) {
	c.turnTo(old.Policy(), new.Policy())
	c.comparePromises("")
	if old.Promises != pledge.Unpledged && new.Promises == pledge.Unpledged {
		c.found.Changes = append(c.found.Changes, Change{Operation: "unpromisable", Region: Region{exposure: everything},
			From: policy.Decision{Verdict: policy.Deny, Rule: old.Violation(old.Promises, 0)},
			To:   policy.Decision{Verdict: policy.Allow, Rule: &policy.Rule{Text: "there are no promises"}},
		})
	}
	c.compareCalls("")
	if !new.Promises.Has(pledge.Exec) || !old.Promises.Has(pledge.Exec) {
		return
	}
	before, after := old.Executed(), new.Executed()
	alreadyCompared := before.Promises == old.Promises && after.Promises == new.Promises
	if before.Promises == after.Promises && (after.Promises == pledge.Unpledged || alreadyCompared) {
		return
	}
	c.turnTo(before.Policy(), after.Policy())
	c.comparePromises(afterExec)
	c.compareCalls(afterExec)
}

const afterExec = "after exec: "

func (c *Comparer) comparePromises(prefix string) {
	for _, name := range (pledge.Unpledged &^ pledge.Error).Names() {
		op := policy.Operation(name)
		c.compare(question{prefix + name, op, []policy.Operation{op}, nil})
	}
}

func (c *Comparer) compareCalls(prefix string) {
	// An internet address has no path, so its promise has said it all.
	for _, name := range pledgeCalls {
		call, _ := pledge.Ask(name)
		c.compare(question{prefix + name, call.Like, call.Operations(), anyPath})
	}
}
