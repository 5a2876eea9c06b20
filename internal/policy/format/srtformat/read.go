package srtformat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

const byteOrderMark = "\ufeff"

// read parses a file and checks it as its tool does. The error says why the tool would not use it.
func (c *compiler) read(f *file, text []byte, want *shape, checkMore func(*review, value)) (value, error) {
	root, fault := document.StrictJSON(text)
	if fault != nil {
		fault.Pos.File, fault.Message = f.name, c.refusal+": "+fault.Message
		if fault.Code == diag.BadRequest {
			fault.Code = diag.BadPolicy
		}
		return value{}, fault
	}
	top, found := value{root, f, ""}, &review{}
	c.dropRepeatedKeys(top)
	if found.check(top, want); found.faults == nil && checkMore != nil {
		checkMore(found, top)
	}
	if found.faults != nil {
		return value{}, c.refuse(found.faults)
	}
	for _, s := range found.strays {
		c.reportStray(s, want)
	}
	return top, nil
}

func (c *compiler) refuse(faults []fault) error {
	const most = 5
	var reasons []string
	hint := "the tool uses none of the file until that is put right"
	for _, f := range faults[:min(len(faults), most)] {
		reasons = append(reasons, cmp.Or(f.path, "the whole")+" "+f.message)
		if f.message == "is required" && strings.Contains(f.path, ".") {
			hint = "a required list must be there even if it is empty: []"
		}
	}
	return diag.Errorf(diag.BadPolicy, faults[0].position(), "%s: %s", c.refusal, strings.Join(reasons, ", and ")).WithHint(hint)
}

// dropRepeatedKeys keeps the last value of each key, as JavaScript does.
func (c *compiler) dropRepeatedKeys(v value) {
	last := map[string]*document.Node{}
	for key, member := range v.members {
		last[key] = member.Node
	}
	for key, member := range v.members {
		if last[key] == member.Node {
			c.dropRepeatedKeys(member)
		} else {
			c.reportDropped(member, key, repeatedKey, fmt.Sprintf("%s is written again on line %d, and only that one counts", member.path, last[key].Line), "join the two")
		}
	}
	v.Entries = slices.DeleteFunc(v.Entries, func(e document.Entry) bool { return last[e.Key] != e.Value })
	for _, item := range v.items() {
		c.dropRepeatedKeys(item)
	}
}

func (c *compiler) reportStray(s stray, top *shape) {
	meant, hint := s.name, "remove it, unless a newer version of the tool knows it"
	proper, near := top.find(s.name), spelling.Nearest(s.name, s.siblings)
	switch {
	case proper != "":
		hint = "did you mean " + proper + "?"
	case c.isClaude && !strings.HasPrefix(s.path, "sandbox.") && spelling.Slip(s.name, s.siblings) == "":
		return // Claude Code has many more keys than those that bear on its sandbox.
	case near != "":
		meant, hint = near, "did you mean "+near+"?"
	}
	c.Unmodelled(s.key(), format.Changes) // A newer version of the tool may act on it.
	c.reportDropped(s.value, meant, agent.UnknownKey, fmt.Sprintf("%s drops the unknown key %s without a word", c.tool, s.path), hint)
}

// reportDropped reports a key that the tool takes no notice of. It is an error if a deny is lost with it.
func (c *compiler) reportDropped(v value, meant, code, message, hint string) {
	if holdsDeny(meant, v.Node) {
		c.Dead(diag.Error, v.key(), code, message+", so what it denies is not denied", hint)
	} else {
		c.Warn(v.key(), code, message, hint)
	}
}

func holdsDeny(key string, n *document.Node) bool {
	isDeny := (strings.HasPrefix(key, "deny") || strings.HasPrefix(key, "denied")) && len(n.Items) > 0
	return isDeny || slices.ContainsFunc(n.Entries, func(e document.Entry) bool { return holdsDeny(e.Key, e.Value) })
}
